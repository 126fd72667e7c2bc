#!/bin/sh
# The first process of the guest that tests/wire/soft-roce.sh boots.
/bin/busybox --install -s /bin
export PATH=/bin:/usr/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
while read -r module; do insmod "$module"; done </modules
ip link set lo up
# eth0 is on the wire. eth1 is for TCP, over which programs exchange their numbers.
ip address add 192.0.2.100/24 dev eth0
ip link set eth0 mtu 9000 up
ip address add 10.0.2.15/24 dev eth1
ip link set eth1 up
rdma link add rxe0 type rxe netdev eth0
# Each connection to this port gets a shell.
exec nc -ll -p 23 -e sh
