#!/usr/bin/env bash
# Tries the .deb, the static program and an installation from a clone, as their users meet them.
# usage: tests/install.sh PACKAGE_FOLDER
set -euo pipefail

fail() {
  printf 'install test: %s\n' "$*" >&2
  exit 1
}

# expect STATUS TEXT COMMAND...: the command exits so, and prints that somewhere.
expect() {
  local status=0 output
  output=$("${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $output == *"$2"* ]] ||
    fail "expected status $1 and '$2' of '${*:3}', but got $status and:"$'\n'"$output"
}

completions_of() {
  COMP_WORDS=("$@")
  COMP_CWORD=$(($# - 1))
  _fabscope
  echo "<${COMPREPLY[*]}>"
}

try_diagnosis() {
  mkdir job
  expect 0 "" fabscope export run.fabcap -o job/run.pcapng
  expect 0 "" fabscope collect -o job/host.txt
  echo 'n1:3:4 [0] NCCL WARN NET/IB : Got completion from peer 192.0.2.2<5086> with error 12,' \
    'opcode 0, len 0, vendor err 129' >job/rank-0.log
  expect 1 "Next: " fabscope check job
  expect 0 "" fabscope export job -o report.html
  expect 0 "First cause" cat report.html
  expect 0 "" xvfb-run -a fabscope open job --screenshot overview.png --transcript overview.txt
  expect 0 "Slowest ACK" cat overview.txt
}

# Builds the example core of the installed kit, and finds one of its bugs.
try_conformance() {
  local kit=$1/share/fabscope/kit
  PATH=$1/bin:/usr/bin:/bin
  expect 0 "" verilator --cc --exe --build -o testbench -LDFLAGS -lz \
    "$kit/example/responder.sv" "$kit/example/testbench.cc" "$kit/fabscope_step.c"
  expect 1 roce.nak-repeated fabscope conform --wire step:w --peer 192.0.2.100 --patience 1ms \
    --role responder --ops write --setup 'obj_dir/testbench w naks'
}

try_commands() {
  local prefix=$1
  PATH=$prefix/bin:/usr/bin:/bin
  export XDG_STATE_HOME=$PWD/state
  expect 0 "fabscope " fabscope --version
  expect 0 "" fabscope run mlx5-lossy -o run.fabcap
  expect 0 reproduced fabscope replay run.fabcap
  expect 0 "" xvfb-run -a fabscope open run.fabcap --screenshot window.png --transcript window.txt
  expect 0 roce.loss cat window.txt
  expect 1 "" fabscope fuzz mlx5 --defect mlx5.unmap-size --dir campaign --stop-at-first --seed 1
  expect 0 verified fabscope replay campaign --verify
  expect 0 "" fabscope driver examples .
  expect 0 "" fabscope driver build pinner.c -o pinner.so
  expect 1 pinner.c: fabscope run pinner.fab --module pinner.so --explore 200
  expect 1 pinner.c: fabscope fuzz --module pinner.so --dir search --stop-at-first --seed 1
  expect 0 "provider: fabscope" fabscope host --node 'fi_info -p fabscope'
  expect 0 "rdma-ping-0" fabscope host --node 'rping -s -C 1' --node 'rping -c -C 1 -v -a 192.0.2.1'
  expect 0 "3 runs" fabscope host --explore 3 --node rdma_server --node 'rdma_client -s 192.0.2.1'
  try_diagnosis
  cat >node.c <<'END'
#include <scif.h>
#include <stdio.h>
int main(void) {
  uint16_t nodes[4], self;
  return printf("%d nodes\n", scif_get_nodeIDs(nodes, 4, &self)) < 0;
}
END
  expect 0 "" sh -c "cc node.c $(fabscope host --flags) -o node"
  expect 0 "2 nodes" fabscope host --node ./node --node true

  expect 0 "fabscope driver build" man --warnings -M "$prefix/share/man" fabscope
  [[ -z $(man --warnings -M "$prefix/share/man" fabscope 2>&1 >/dev/null) ]] || fail "man warns"
  expect 0 "" desktop-file-validate "$prefix/share/applications/fabscope.desktop"
  # shellcheck source=app/package/completion.bash
  source "$prefix/share/bash-completion/completions/fabscope"
  expect 0 "<replay>" completions_of fabscope rep
  expect 0 "<mlx5.unmap-size>" completions_of fabscope run x --defect mlx5.u
}

try_another_transport() {
  expect 0 "" env CXX=clang++-19 LDFLAGS=-fuse-ld=lld cmake -S "$2" -B abacus -G Ninja "-DCMAKE_PREFIX_PATH=$1"
  expect 0 "" ninja -C abacus
  expect 0 "" abacus/abacus-scope run "$2/abacus-sums.fab" -o sums.fabcap
  expect 0 abacus.sum abacus/abacus-scope events sums.fabcap --json
  expect 1 abacus.wrong-sum abacus/abacus-scope fuzz abacus --defect abacus.lost-carry --dir sums --stop-at-first
  expect 0 "provider: fabscope" abacus/abacus-scope host --node 'fi_info -p fabscope'

  expect 0 "" env CXX=g++ cmake -S "$2/released" -B released -G Ninja "-DCMAKE_PREFIX_PATH=$1"
  expect 0 "" ninja -C released
  expect 0 "" released/abacus-scope run "$2/abacus-sums.fab"
  expect 1 abacus.wrong-sum released/abacus-scope run "$2/abacus-sums.fab" --defect abacus.lost-carry

  # No installed header needs one that is private.
  find "$1/include/fabscope" -name '*.h' -printf '#include "%P"\n' >headers.cpp
  expect 0 "" g++ -std=c++23 -fsyntax-only "-I$1/include/fabscope" headers.cpp
}

try_static() {
  local root=$1 enter=(unshare --map-current-user "--root=$1" --wd=/)
  ((EUID != 0)) || enter=(chroot --userspec=65534:65534 "$root")
  static() { "${enter[@]}" /fabscope "$@"; }
  mkdir -m 777 "$root/home"
  expect 0 "" static run roce-go-back-n -o /home/run.fabcap
  expect 0 reproduced static replay /home/run.fabcap
  expect 0 "" static export /home/run.fabcap -o /home/run.pcapng
  expect 0 roce.loss static check /home/run.pcapng
  static explain roce-rnr | iconv -t UTF-16 >"$root/home/windows.fab"
  expect 0 "" static run /home/windows.fab
  expect 2 "Permission denied" static run roce-rnr -o /run.fabcap
  expect 2 "has no window" static open /home/run.fabcap
  expect 2 "worker is missing" static fuzz mlx5 --dir /home/campaign
  expect 2 "libraries for hosted programs" static host --node true
  expect 2 /sys/class static collect -o /home/host.txt
  mkdir -p "$root/sys/class/infiniband/mlx5_0"
  echo 22.36.1010 >"$root/sys/class/infiniband/mlx5_0/fw_ver"
  expect 0 "" static collect -o /home/host.txt
  expect 0 22.36.1010 cat "$root/home/host.txt"
  expect 2 TMPDIR static sql /home/run.pcapng 'SELECT 1'
  export TMPDIR=/home
  expect 0 "" static driver examples /home
  expect 2 "install clang" static driver build /home/pinner.c -o /home/pinner.so
  expect 1 "" static run mlx5-echo --defect mlx5.unmap-size -o /home/bad.fabcap
  expect 0 "" static minimize /home/bad.fabcap -o /home/least.fabcap
}

# This script again, in a namespace in which the checkout is an empty folder.
if [[ $1 == --hiding ]]; then
  mount -t tmpfs none "$2"
  cd "$(mktemp -d -p "$3")"
  "${@:4}"
  exit
fi

checkout=$(realpath "$(dirname "$0")/..")
packages=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod a+rx "$work"
cp -r "$0" "$checkout/tests/example" "$work"
cd "$work"
without_checkout() {
  unshare --mount --map-root-user ./install.sh --hiding "$checkout" "$work" "$@"
}

echo "install test: the .deb"
expect 0 libsqlite3 dpkg-deb --field "$packages"/fabscope_*.deb Depends
dpkg-deb --extract "$packages"/fabscope_*.deb deb
without_checkout try_commands "$work/deb/usr"
without_checkout try_conformance "$work/deb/usr"
without_checkout try_another_transport "$work/deb/usr" "$work/example"

echo "install test: the static program"
mkdir -m 755 root
tar -xf "$packages"/fabscope-*-static-*.tar.gz -C root --wildcards --strip-components=2 '*/bin/fabscope'
(unset TMPDIR && try_static "$work/root")

echo "install test: the last commit, from a clone"
git clone --quiet --depth 1 "file://$checkout" clone
(cd clone && expect 0 "" ./dev install ../prefix)
rm -rf clone
without_checkout try_commands "$work/prefix"
echo "install test: passed"
