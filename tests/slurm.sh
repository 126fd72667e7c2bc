#!/usr/bin/env bash
# Runs a campaign on a real one-node Slurm of its own, which listens on loopback alone. One of the
# three shards is killed. Usage: tests/slurm.sh PATH/TO/fabscope
set -euo pipefail

fabscope=$(realpath "${1:?give the path of fabscope}")
PATH=$PATH:/usr/sbin
work=$(mktemp -d)
daemons=()
export SLURM_CONF=$work/slurm.conf

say() { printf 'slurm test: %s\n' "$*" >&2; }

fail() {
  say "FAILED: $*"
  tail -n 20 "$work"/*.log "$work"/campaign/slurm/*.out >&2 || true
  exit 1
}

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + 180))
  until "${@:2}" &>/dev/null; do
    ((SECONDS < deadline)) || fail "$1 did not happen"
    sleep 0.2
  done
}

queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
node_is_idle() { [[ $(sinfo --noheader --format=%t) == idle ]]; }

clean_up() {
  if ((${#daemons[@]} == 3)) && timeout 10 scancel --user="$(id -un)" 2>/dev/null; then
    for _ in {1..50}; do queue_is_empty || sleep 0.2; done
  fi
  for ((index = ${#daemons[@]} - 1; index >= 0; index--)); do
    kill "${daemons[index]}" 2>/dev/null || true
    wait "${daemons[index]}" || true
  done
  rm -rf "$work"
}
trap clean_up EXIT

listening_sockets() { ss --no-header --listening --tcp --udp --numeric --processes; }

port=$((20000 + RANDOM % 10000))
while listening_sockets | grep -qE ":($port|$((port + 1))) "; do port=$((port + 2)); done
mkdir "$work/state" "$work/spool"
# munged wants its socket's folder open to all, and its key closed.
chmod 755 "$work"
(umask 077 && head -c 128 /dev/urandom >"$work/munge.key")

# With these parameters the daemons bind to the address of the machine's name, and not to all.
cat >"$SLURM_CONF" <<END
ClusterName=fabscope
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=localhost NodeAddr=127.0.0.1 CPUs=3
PartitionName=other Nodes=localhost Default=YES State=DOWN
PartitionName=fuzz Nodes=localhost
END
[[ $(getent ahostsv4 "$(hostname)") == 127.* ]] ||
  fail "the name $(hostname) does not stand for a loopback address, so Slurm would listen elsewhere"

munged --foreground --socket="$work/munge.socket" --key-file="$work/munge.key" \
  --pid-file="$work/munged.pid" --seed-file="$work/munged.seed" &>"$work/munged.log" &
daemons+=($!)
await "the start of munged" test -S "$work/munge.socket"
slurmctld -D &>"$work/slurmctld.log" &
daemons+=($!)
slurmd -D -N localhost &>"$work/slurmd.log" &
daemons+=($!)
await "the start of the node" node_is_idle
sockets=$(listening_sockets | grep -E "pid=(${daemons[1]}|${daemons[2]})," | awk '{ print $5 }')
if [[ -z $sockets ]] || grep -qv '^127\.' <<<"$sockets"; then fail "Slurm listens on: $sockets"; fi

# The default partition is down, so the jobs run only if the user's option reaches both.
cd "$work"
submitted=$("$fabscope" fuzz mlx5 --defect mlx5.unmap-size --dir campaign --time 15 --seed 1 \
  --junit report.xml --slurm 3 --json -- --partition=fuzz)
array=$(sed -E 's/.*"array_job": ?"([0-9]+)".*/\1/' <<<"$submitted")
await "the start of shard 2" grep -rq INITED campaign/shards/2-of-3/logs
scancel --batch --signal=KILL "${array}_2"
await "the end of the jobs" queue_is_empty

[[ $(scontrol show job "${array}_2") == *ExitCode=0:9* ]] || fail "shard 2 was not killed"
grep -q 'merged 3 folders' campaign/slurm/merge-*.out || fail "the merge did not take all shards"
grep -qx '1 finding' campaign/slurm/merge-*.out || fail "the report does not have the one finding"
grep -q '<failure message="mapping.unmap-mismatch' report.xml || fail "the JUnit file lacks it"
"$fabscope" replay campaign/findings || fail "its capture does not replay"
say "passed"
