#!/usr/bin/env bash
# A throw-away Slurm cluster on this machine, for test_slurm.py. It needs root, and Debian's
# slurmctld, slurmd, slurm-client, munge and iproute2.
#
#   eval "$(slurm_sandbox.sh up DIR)"    start it, and point this shell at it
#   slurm_sandbox.sh down DIR            cancel its jobs and stop its daemons
#
# It listens on loopback only, and keeps everything under DIR. It has the partitions "cpu" and
# "gpu", and two pretend GPUs of type "fake", which Slurm hands out but torch cannot see.
# Jobs in a third partition, "urgent", pre-empt those in "gpu".
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

# In the order in which they are stopped.
readonly DAEMONS=(slurmd-gpu slurmd-cpu slurmctld munged)
readonly CLIENTS=(sacct sacctmgr salloc sbatch scancel scontrol sinfo squeue srun sshare)

die() {
    echo "slurm-sandbox: $*" >&2
    exit 1
}

# wait_for SECONDS COMMAND...: succeed as soon as COMMAND does.
wait_for() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || return 1
        sleep 0.1
    done
}

# A stale pid file may name somebody else's process, so the environment mark must match.
running() {
    local pid
    pid=$(cat "$dir/run/$1.pid" 2>/dev/null) &&
        grep -qzxF "SANDBOX_DAEMON=$dir/$1" "/proc/$pid/environ" 2>/dev/null
}
stopped() { ! running "$1"; }
listening() { [[ -n $(ss -Hltn "sport = :$1") ]]; }
nodes_idle() { [[ $(sinfo -h -o %T | sort -u) == idle ]]; }
queue_empty() { [[ -z $(timeout 5 squeue -h -o %i) ]]; }

# start NAME COMMAND...: run a foreground daemon, detached from the caller.
start() {
    local name=$1
    shift
    SANDBOX_DAEMON=$dir/$name setsid "$@" </dev/null >>"$dir/log/$name.log" 2>&1 &
    echo $! >"$dir/run/$name.pid"
}

# ready NAME COMMAND...: wait for a daemon, and show its log if it does not come up.
ready() {
    local name=$1
    shift
    wait_for 60 "$@" && return
    tail -n 20 "$dir/log/$name.log" >&2
    die "$name did not come up; see $dir/log"
}

check_host() {
    ((EUID == 0)) || die "must be run as root"
    local needed=(munged mungekey slurmctld slurmd ss "${CLIENTS[@]}") tool p address
    for tool in "${needed[@]}"; do
        command -v "$tool" >/dev/null || die "$tool is missing; the top of $0 lists the packages"
    done
    # Slurm binds either every interface or the host name's address; it offers no third way.
    address=$(getent ahostsv4 "$(hostname)" | awk 'NR == 1 { print $1 }') || true
    [[ $address == 127.* ]] ||
        die "host name $(hostname) must resolve to a loopback address (see /etc/hosts)"
    loopback=$address
    for ((p = port; p < port + 3; p++)); do
        ! listening "$p" || die "port $p is in use; set SANDBOX_PORT"
    done
}

write_config() {
    local i
    for ((i = 0; i < gpus; i++)); do
        ln -s /dev/null "$dir/dev/gpu$i"
        echo "NodeName=gpu-node Name=gpu Type=fake File=$dir/dev/gpu$i"
    done >"$dir/etc/gres.conf"

    # One host plays two nodes, so that a GPU job sent to the wrong partition is refused.
    cat >"$dir/etc/slurm.conf" <<CONF
ClusterName=sandbox
SlurmctldHost=$(hostname -s)($loopback)
SlurmctldPort=$port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$dir/run/munge.sock
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool/%n
SlurmctldPidFile=$dir/run/slurmctld.lock
SlurmdPidFile=$dir/run/%n.lock
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=500
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
SlurmdParameters=config_overrides
EnforcePartLimits=ALL
ReturnToService=2
KillWait=5
MinJobAge=3600
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
NodeName=DEFAULT CPUs=$cpus RealMemory=$mem_mb
NodeName=cpu-node NodeHostname=$(hostname -s) NodeAddr=$loopback Port=$((port + 1))
NodeName=gpu-node NodeHostname=$(hostname -s) NodeAddr=$loopback Port=$((port + 2)) Gres=gpu:fake:$gpus Features=new,old
PartitionName=cpu Nodes=cpu-node Default=YES
PartitionName=gpu Nodes=gpu-node
PartitionName=urgent Nodes=gpu-node PriorityTier=2
CONF
}

up() {
    local gpus=2 cpus=4 mem_mb=64000 port=${SANDBOX_PORT:-16817} loopback name
    # The path goes unquoted into slurm.conf, and into socket names, which are short.
    [[ $dir =~ ^[A-Za-z0-9_./-]{2,70}$ ]] ||
        die "DIR must be at most 70 characters from A-Z a-z 0-9 _ . / - once made absolute"
    [[ ! -e $dir || -e $dir/.slurm-sandbox || -z $(ls -A "$dir") ]] ||
        die "$dir is not empty and is not a sandbox"
    for name in "${DAEMONS[@]}"; do
        stopped "$name" || die "already running in $dir; run 'down' first"
    done
    check_host

    for name in dev etc log run spool state; do
        rm -rf "${dir:?}/$name"
        mkdir -p "$dir/$name"
    done
    touch "$dir/.slurm-sandbox"
    trap down EXIT # leave nothing behind if the start fails half-way
    write_config

    mungekey --create "--keyfile=$dir/etc/munge.key"
    # --force: munged otherwise objects to the permissions of the folders above DIR.
    start munged munged --foreground --force "--key-file=$dir/etc/munge.key" \
        "--socket=$dir/run/munge.sock" "--pid-file=$dir/run/munged.lock" "--seed-file=$dir/run/munged.seed"
    ready munged test -S "$dir/run/munge.sock"
    start slurmctld slurmctld -D -c
    ready slurmctld listening "$port"
    start slurmd-cpu slurmd -D -N cpu-node
    start slurmd-gpu slurmd -D -N gpu-node
    ready slurmd-gpu nodes_idle

    trap - EXIT
    echo "export SLURM_CONF=$SLURM_CONF"
}

down() {
    [[ -e $dir/.slurm-sandbox ]] || die "$dir is not a sandbox"
    local name
    # Jobs outlive slurmd, so they go first.
    if running slurmctld; then
        for name in cpu gpu urgent; do
            timeout 10 scancel "--partition=$name" || true
        done
        wait_for 20 queue_empty || echo "slurm-sandbox: some jobs did not stop" >&2
    fi
    for name in "${DAEMONS[@]}"; do
        if running "$name"; then
            kill "$(<"$dir/run/$name.pid")" || true
            wait_for 15 stopped "$name" || kill -KILL "$(<"$dir/run/$name.pid")" || true
        fi
        rm -f "$dir/run/$name.pid"
    done
}

if (($# != 2)) || [[ $1 != up && $1 != down || -z $2 ]]; then
    echo "usage: slurm_sandbox.sh up|down DIR" >&2
    exit 2
fi
dir=$(realpath -m -- "$2")
export SLURM_CONF=$dir/etc/slurm.conf
"$1"
