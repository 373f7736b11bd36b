#!/bin/bash
# Boots a guest without a network card that sees this file system read-only, and runs guest.sh in it.
set -euo pipefail
work=/run/sgate/guest
mkdir -p $work/{initrd/{bin,lower,upper,new},shared}
cp -r "$1" $work/shared/stage
cp "$(dirname "$0")"/{guest,job}.sh $work/shared
echo "$SGATE_CACHE/openmpi5" >$work/shared/openmpi5
cp "$(command -v busybox)" $work/initrd/bin
kernel=$(find "$SGATE_CACHE/root/boot" -name 'vmlinuz-*' | sort -V | tail -n 1)
modules="virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci netfs fscache 9pnet 9pnet_virtio 9p overlay dummy"
for module in $modules; do
  find "$SGATE_CACHE/root/usr/lib/modules/${kernel##*/vmlinuz-}" -name "$module.ko" -exec cp {} $work/initrd \;
done

cat >$work/initrd/init <<INIT
#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in $modules; do insmod /\$module.ko; done
mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=512000 root /lower
mount -t tmpfs upper /upper
mkdir /upper/files /upper/work
mount -t overlay -o lowerdir=/lower,upperdir=/upper/files,workdir=/upper/work root /new
mount -t proc proc /new/proc
mount -t sysfs sys /new/sys
mount -t devtmpfs dev /new/dev
mount -t tmpfs run /new/run
mkdir /new/dev/shm /new/dev/pts
mount -t devpts pts /new/dev/pts
mount -t 9p -o trans=virtio,version=9p2000.L,cache=mmap shared /new/mnt
ip link set lo up
# Slurm and Open MPI want an address besides loopback. This device leads nowhere.
ip link add inner type dummy
ip address add 192.0.2.1/32 dev inner
ip link set inner up
hostname localhost
exec switch_root /new /bin/bash -c 'PATH=/usr/sbin:/usr/bin HOME=/run bash /mnt/guest.sh; sync; echo o >/proc/sysrq-trigger; sleep 9'
INIT
chmod +x $work/initrd/init
(cd $work/initrd && find . | cpio --create --format=newc --quiet) >$work/initrd.cpio

timeout 3600 qemu-system-x86_64 -accel tcg,thread=single -cpu Nehalem -smp 8,sockets=2,cores=4,threads=1 \
  -m 2G -nic none -nographic -no-reboot \
  -object memory-backend-ram,id=m0,size=1G -object memory-backend-ram,id=m1,size=1G \
  -numa node,memdev=m0,nodeid=0 -numa node,memdev=m1,nodeid=1 \
  -numa cpu,node-id=0,socket-id=0 -numa cpu,node-id=1,socket-id=1 \
  -kernel "$kernel" -initrd $work/initrd.cpio -append "console=ttyS0 quiet panic=-1 mitigations=off" \
  -virtfs local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap \
  -virtfs local,path=$work/shared,mount_tag=shared,security_model=none </dev/null >$work/console

[ -s $work/shared/results ] || tail -n 40 $work/console
cp $work/shared/results "$SGATE_BUILD/mpi-results.txt"
python3 "$(dirname "$0")/summary.py" $work/shared/results
