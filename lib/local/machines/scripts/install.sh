# Usage: install.sh MACHINE ROOTFS SYSTEM PACKAGES DIRECTORY...
# Lays out a machine's files. root/usr is the writable layer of an overlay on the host's /usr.
set -eu
umask 022
mkdir -p "$1/root" "$1/work" "$1/base" "$1/hidden/lib/systemd" "$1/hidden/sbin"
cd "$1/root"
rootfs=$2 system=$3 packages=$4
shift 4

cp -R "$rootfs/." .
chmod -R u=rwX,go=rX .
chmod 755 usr/bin/* usr/sbin/* usr/lib/juju-local/*
mkdir -p dev proc sys run tmp root home/ubuntu snap/bin opt/cni/bin etc/ssl/certs etc/default etc/sysctl.d \
  usr/local/bin var/tmp var/log/journal var/snap var/lib/kubelet var/lib/containerd \
  etc/init.d etc/apt/preferences.d etc/apt/sources.list.d var/log/apt var/cache/apt/archives/partial var/cache/debconf \
  var/lib/apt/lists/partial var/lib/dpkg/info var/lib/dpkg/updates var/lib/dpkg/alternatives
chmod 1777 tmp var/tmp
chmod 700 root
chown 1000:1000 home/ubuntu
for folder in bin sbin lib lib64; do ln -s "usr/$folder" "$folder"; done
# Relative, so that a path followed from outside stays in the machine.
ln -s ../run var/run
ln -s ../proc/self/mounts etc/mtab
for directory; do mkdir -p ".$directory"; done

for file in /etc/alternatives /etc/python3* /etc/protocols /etc/services /etc/login.defs /etc/pam.d /etc/security \
  /etc/skel /etc/shells /etc/adduser.conf /etc/debconf.conf; do
  if [ -e "$file" ]; then cp -a "$file" etc/; fi
done
cp --dereference /etc/os-release etc/

# The users and groups that every Debian system has, then the machine's own.
for table in passwd group; do
  sed 's/:[*]:/:x:/' "/usr/share/base-passwd/$table.master" | cat - "$rootfs/etc/$table" >"etc/$table"
done
sed 's/:.*/:*:20000:0:99999:7:::/' etc/passwd >etc/shadow
sed 's/:.*/:*::/' etc/group >etc/gshadow
chmod 600 etc/shadow etc/gshadow

cp "$packages/sources.list" etc/apt/
cp -P "$packages"/lists/* var/lib/apt/lists/
cp "$packages/status" var/lib/dpkg/
# dpkg warns of each package that has no list of files.
echo 1 >var/lib/dpkg/info/format
awk '/^Package:/ { name = $2 } /^Architecture:/ { arch = $2 } /^Multi-Arch: same/ { name = name ":" arch }
  /^Description:/ { print "var/lib/dpkg/info/" name ".list" }' var/lib/dpkg/status | xargs touch

if [ "$POD_NETWORK" != none ]; then
  for plugin in "$system"/packages/containernetworking-plugins/usr/lib/cni/*; do
    echo "/opt/juju-local/system${plugin#"$system"}"
  done | xargs ln -s -t opt/cni/bin
fi

# Whiteouts hide the host's own software and services; only systemd's bare skeleton is copied back.
for path in local sbin/policy-rc.d lib/systemd/system lib/systemd/system-generators; do mknod "../hidden/$path" c 0 0; done
units=usr/lib/systemd/system
cp -P /$units/*.target /$units/systemd-journald.service /$units/systemd-journald.socket \
  /$units/systemd-journald-dev-log.socket /$units/systemd-journal-flush.service \
  /$units/systemd-reboot.service /$units/systemd-poweroff.service $units/
mkdir $units/sysinit.target.wants
for unit in systemd-journald systemd-journal-flush machine-setup; do ln -s "../$unit.service" $units/sysinit.target.wants/; done

# The kubelet evicts pods and deletes images by how full these are, which must not depend on the host's disk.
# They are mounted outside the machine's namespace, to last through its reboots.
for store in kubelet containerd; do mount -t tmpfs -o size=8g,mode=755 tmpfs "var/lib/$store"; done
