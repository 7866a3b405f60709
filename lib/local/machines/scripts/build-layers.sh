# Usage: build-layers.sh DRAFT SYSTEM COREDNS PLACEHOLDERS
set -eu
umask 022
cd "$1"
system=$2 coredns=$3 placeholders=$4

mkdir -p busybox/bin busybox/etc busybox/tmp
chmod 1777 busybox/tmp
cp "$system/base/usr/bin/busybox" busybox/bin/
busybox/bin/busybox --install "$PWD/busybox/bin"
printf 'root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n' >busybox/etc/passwd

cp -R "$placeholders" placeholders
# The placeholders speak TLS through the host's openssl.
for file in /usr/bin/openssl $(ldd /usr/bin/openssl | grep -o '/[^ ]*'); do
  cp --dereference --parents "$file" placeholders/
done
chmod -R 755 placeholders

# For flannel. The C library that iptables brings along serves it too.
base=$system/base
extensions=$(echo "$base"/usr/lib/*/xtables)
mkdir -p iptables/usr/sbin "iptables${extensions#"$base"}"
cp -P "$base"/usr/sbin/xtables-nft-multi "$base"/usr/sbin/iptables* iptables/usr/sbin/
cp -P "$extensions"/* "iptables${extensions#"$base"}/"
libraries=$(LD_LIBRARY_PATH=${extensions%/*} ldd "$base/usr/sbin/xtables-nft-multi" "$extensions"/*.so | grep '^\s')
for file in $(echo "$libraries" | grep -o '/[^ ]*' | sort -u); do
  install -D "$file" "iptables${file#"$base"}"
done

for layer in busybox placeholders iptables; do
  tar --owner=0 --group=0 -cf "$layer.tar" -C "$layer" .
  rm -r "$layer"
done
tar --owner=0 --group=0 --dereference -cf coredns.tar -C "$coredns/bin" coredns
