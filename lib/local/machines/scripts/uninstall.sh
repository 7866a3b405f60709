# Usage: uninstall.sh MACHINE
# Any of these may be missing, after a failed install or boot.
umount --lazy "$1/root/var/lib/kubelet"
umount --lazy "$1/root/var/lib/containerd"
ip link delete "veth$SLOT"
ip route delete "$POD_RANGE"
exit 0
