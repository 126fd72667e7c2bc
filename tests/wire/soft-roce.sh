#!/usr/bin/env bash
# Proves our RoCE engine and the conformance suite against Linux's Soft-RoCE, in an emulated guest.
# usage: soft-roce.sh FABSCOPE FOLDER [programs|conform|shell]
# FOLDER keeps the guest's kernel, and the output and capture of each test.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
fabscope=$(realpath "$1")
mkdir -p "$2"
cd "$2"
part=${3:-all}

make_guest() {
  if [[ ! -d kernel ]]; then
    apt-get download "$(apt-cache depends linux-image-amd64 | awk '/Depends/ { print $2; exit }')"
    dpkg-deb -x linux-image-*.deb kernel.new
    rm linux-image-*.deb
    depmod -b kernel.new "$(ls kernel.new/lib/modules)"
    mv kernel.new kernel
  fi
  cc -O2 "$here/../../app/host/wire/kit/verbs_agent.c" -libverbs -lrdmacm -lz -o verbs-agent
  rm -rf root
  mkdir -p root/{bin,dev,proc,sys,tmp,etc/libibverbs.d}
  local module programs libraries
  modprobe -d kernel -S "$(ls kernel/lib/modules)" --show-depends -a virtio_pci virtio_net \
    crc32_generic rdma_rxe rdma_ucm ib_uverbs | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
    while read -r module; do
      cp "$module" root/
      echo "/${module##*/}"
    done >root/modules
  mapfile -t programs < <(command -v rdma rping ibv_rc_pingpong ib_{write,read,send,atomic}_bw ./verbs-agent)
  cp "${programs[@]}" /bin/busybox root/bin/
  ln -s busybox root/bin/sh
  libraries=(/usr/lib/*/libibverbs/librxe-*.so /lib/*/libgcc_s.so.1)
  { ldd "${programs[@]}" "${libraries[@]}" | grep -v ':$' | grep -o '/[^ ]*'; printf '%s\n' "${libraries[@]}"; } |
    sort -u | xargs cp -L --parents -t root
  echo 'driver rxe' >root/etc/libibverbs.d/rxe.driver
  install "$here/soft-roce-init.sh" root/init
  (cd root && find . | cpio --quiet -o -H newc) >initramfs
}

# The guest's TCP ends on the loopback interface of a network namespace of our own.
if [[ -z ${FABSCOPE_IN_NAMESPACE:-} ]]; then
  make_guest
  FABSCOPE_IN_NAMESPACE=1 exec unshare --net --map-root-user "$here/soft-roce.sh" "$fabscope" . "$part"
fi
ip link set lo up
rm -f guest.sock
nice qemu-system-x86_64 -m 512 -nodefaults -display none -no-reboot -serial file:console.log \
  -kernel kernel/boot/vmlinuz-* -initrd initramfs -append 'console=ttyS0 panic=-1' \
  -netdev dgram,id=wire,local.type=unix,local.path=guest.sock,remote.type=unix,remote.path=ours.sock \
  -device virtio-net-pci,netdev=wire,mac=52:54:00:00:00:64,romfile= \
  -netdev user,id=tcp,hostfwd=tcp:127.0.0.1:2323-:23,hostfwd=tcp:127.0.0.1:18600-:18600 \
  -device virtio-net-pci,netdev=tcp,romfile= &
qemu=$!
trap 'kill $qemu' EXIT
wire=dgram:ours.sock,guest.sock

# Runs a line in the guest, and gives its status.
guest() {
  local output
  output=$(printf '(%s) 2>&1 </dev/null; echo "status $?"; exit\n' "$1" | timeout 100 busybox nc 127.0.0.1 2323)
  echo "$output"
  [[ $output == *'status 0' ]]
}

for ((tries = 0; ; ++tries)); do
  if guest 'rdma link | grep ACTIVE' >/dev/null 2>&1; then break; fi
  ((tries < 120)) || { echo "the guest does not start; see $PWD/console.log" >&2; exit 2; }
  sleep 1
done
failures=0

report() {
  if (($2 == 0)); then echo "pass  $1"; else echo "FAIL  $1; see $PWD/$1.*" && ((++failures)); fi
}

# pair NAME LOSS SIDE OURS THEIRS: SIDE says which of the two commands is the client.
pair() {
  local name=$1.$3-client.loss-$2 status=0 server
  echo "fault drop rate=$2%" >loss.fab
  local ours=(timeout 100 "$fabscope" host --wire "$wire" --scenario loss.fab --patience 30 --force
    -o "$name.fabcap" --node "$4")
  if [[ $3 == hosted ]]; then
    guest "timeout 90 $5" >"$name.guest" &
    server=$!
    sleep 2
    "${ours[@]}" >"$name.hosted" 2>&1 || status=1
  else
    "${ours[@]}" >"$name.hosted" 2>&1 &
    server=$!
    sleep 1
    guest "timeout 90 $5" >"$name.guest" || status=1
  fi
  wait "$server" || status=1
  "$fabscope" replay "$name.fabcap" >"$name.replay" 2>&1 || status=1
  report "$name" $status
}

# The same for a program that takes a TCP port, a GID's index and the server's address.
pair_over_tcp() {
  pair "$1" "$2" hosted "$1 $3 -p 18600 $4 0 127.0.0.1" "$1 $3 -p 18600 $4 1"
  pair "$1" "$2" guest "$1 $3 -p 18601 $4 0" "$1 $3 -p 18601 $4 1 10.0.2.2"
}

test_programs() {
  local loss rping='rping -V -C 40 -S 3000' perftest='-F -n 100 -m 1024 -u 17'
  for loss in 0 2; do
    pair rping $loss hosted "$rping -c -a 192.0.2.100" "$rping -s -a 192.0.2.100"
    pair rping $loss guest "$rping -s -a 192.0.2.1" "$rping -c -a 192.0.2.1"
    pair_over_tcp ibv_rc_pingpong $loss '-c -n 100 -s 5000' -g
    pair_over_tcp ib_write_bw $loss "$perftest -s 5000" -x
    pair_over_tcp ib_send_bw $loss "$perftest -s 5000" -x
    # Or a client would ask its adapter for as many outstanding as the server's has.
    pair_over_tcp ib_read_bw $loss "$perftest -s 5000 -o 16" -x
    pair_over_tcp ib_atomic_bw $loss "$perftest -o 16" -x
  done
}

# conform NAME ARGUMENT...: it has to fail in just the cases that docs/conform.md lists for Linux.
conform() {
  local status=0
  "$fabscope" conform --wire "$wire" --patience 3s --force -o "$1.failures" "${@:2}" >"$1.txt" 2>&1 ||
    (($? == 1)) || status=1
  tail -n 1 "$1.txt"
  diff <(awk '$2 == "fail:" { print $1 }' "$1.txt" | sort) \
    <(awk -F '`' '/^## Linux/ { on = 1 } on && /^\| .re/ { print $2 }' "$here/../../docs/conform.md" |
      grep -Fxf <(awk '$2 ~ /^(pass|fail)/ { print $1 }' "$1.txt") | sort) || status=1
  report "$1" $status
}

test_conformance() {
  guest 'nc -ll -p 18600 -e verbs-agent >/dev/null 2>&1 & verbs-agent --listen 7471 >/dev/null 2>&1 &' >/dev/null
  sleep 1
  local agent='busybox nc 127.0.0.1 18600'
  conform by-agent --peer 192.0.2.100 --setup "$agent"
  conform by-manager --peer 192.0.2.100 --cm 7471
  conform over-ipv6 --peer fe80::5054:ff:fe00:64 --setup "$agent" --mtu 4096 --case '*-mtu'
}

case $part in
  shell) bash ;;
  programs) test_programs ;;
  conform) test_conformance ;;
  *) test_programs && test_conformance ;;
esac
((failures == 0))
