#!/usr/bin/env bash
# Runs the commands of one page of the manual: each sh block that has a `fabscope` in it, in order.
# usage: tests/docs.sh FABSCOPE PAGE
set -euo pipefail

# Exits with 77 where something that the page needs is missing.
PATH=$PATH:/usr/sbin:/sbin

# Some of the commands listen on a port.
if [[ ${1:-} != --private ]]; then
  unshare --net --map-root-user ip link set lo up || exit 77
  exec unshare --net --map-root-user "$0" --private "$@"
fi
ip link set lo up
program=$(realpath "$2")
page=$(realpath "$3")
script=$(realpath "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/bin" "$work/here"
cd "$work/here"
export XDG_STATE_HOME=$work/state

awk -v found='(^|[ (])fabscope( |$)' '
  /^```/ && !inside { inside = 1; language = substr($0, 4); block = ""; wanted = 0; next }
  /^```/ { inside = 0; if (wanted && language == "sh") printf "%s", block; next }
  inside && language == "" && /^(\$ )?fabscope / { print "echo \"mark the block at line " NR " as sh or text\"; false" }
  inside { block = block $0 "\n"; if ($0 ~ found && $0 !~ /^(sudo|tar|\.\/dev) /) wanted = 1 }
' "$page" >"$work/commands"

mapfile -t needed < <(sed -E 's/fabscope( open|( +#.*)?$)/xvfb-run /' "$work/commands" |
  grep -owE 'xvfb-run|tshark|editcap|mergecap|ib_[a-z]+_(bw|lat)|ucx_perftest')
for name in "${needed[@]}"; do hash "$name" || exit 77; done

# The user's own files, for the names that the page reads without making them.
lacks() { grep -qF -- "$1" "$work/commands" && ! grep -qF -- "-o $1" "$work/commands"; }
"$program" run mlx5-lossy -o "$work/run.fabcap" >/dev/null
"$program" export "$work/run.fabcap" -o "$work/job.pcap" >/dev/null
cat >"$work/dmesg.txt" <<'END'
mlx5_core 0000:03:00.0: Error cqe on cqn 0x17, ci 0x8, qn 0x1b, opcode 0xd, syndrome 0x15, vendor syndrome 0x81
END
for name in run.fabcap job.pcap dmesg.txt; do ! lacks $name || cp "$work/$name" .; done
for name in trace.pcap testbench.pcap client.pcap server.pcap; do cp "$work/job.pcap" $name; done
cp "$work/dmesg.txt" trace.txt
zstd -q "$work/job.pcap" -o ring-1.pcap.zst
echo 'n1:3:4 [0] NCCL WARN NET/IB : Got completion from peer 192.0.2.2<5086> with error 12, opcode 0, len 0, vendor err 129' >rank-0.log
KIT=$(dirname "$script")/../app/host/wire/kit
export KIT
printf 'near:0 /dev/axon0\n' >mca-btl-pcie-local-resources.cfg
"$program" explain nvp2p-client-race >my-race.fab
! lacks failing.fabcap || "$program" run mlx5-echo --defect mlx5.unmap-size -o failing.fabcap >/dev/null || true
! lacks artifacts/ || "$program" fuzz roce-decoder --dir artifacts/1 --time 1 >/dev/null 2>&1
for name in server client; do
  printf '#include <scif.h>\nint main(void) { return scif_close(scif_open()); }\n' >$name.c
  ! lacks ./$name || printf '#!/bin/sh\n' | install /dev/stdin $name
done

# Stand-ins for what the page takes for granted.
stand_in() { printf '#!/usr/bin/env bash\n%s\n' "$(cat)" | install /dev/stdin "$work/bin/$1"; }
stand_in tcpdump <<<"cat '$work/job.pcap'"
stand_in journalctl <<<"cat '$work/dmesg.txt'"
stand_in sbatch <<<'echo 1'
stand_in parallel <<'END'
words=("${@:1:$# - 9}")
for index in 1 2; do "${words[@]//\{\}\/8/$index/2}" || exit; done
END
# A campaign gets a second and one target, and a window closes once it has drawn.
export program
stand_in fabscope <<'END'
words=("$@")
case "${1:-open} ${2:-}" in
  open\ *) exec xvfb-run -a "$program" "$@" --screenshot window.png --force ;;
  'fuzz report' | 'fuzz merge') ;;
  fuzz\ *)
    words=(fuzz --time 1)
    [[ $2 != -* || $2 == --module ]] || words+=(roce-decoder)
    while shift && (($#)); do
      if [[ $1 == --time || $1 == --jobs ]]; then shift; else words+=("$1"); fi
    done
    ;;
esac
"$program" "${words[@]}"
status=$?
# Most examples are meant to find something.
[[ $status == 1 && ${words[*]} =~ ^(check|run|fuzz|diff|driver|host\ --explore)\ |^conform\ .*\ naks$ ]] || exit $status
END
PATH=$work/bin:$PATH bash -e -o pipefail -x "$work/commands" >/dev/null
