#!/bin/sh
# One Slurm node with two fake GPUs. Run as root in fresh namespaces, with a scratch folder.
set -eu
scratch=$1
cd "$scratch"
mkdir etc state spool
mknod gpu0 c 1 3
mknod gpu1 c 1 3
echo "Name=gpu File=$scratch/gpu[0-1]" >etc/gres.conf
cat >etc/slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$scratch/munge.sock
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
SlurmctldLogFile=$scratch/slurmctld.log
SlurmdLogFile=$scratch/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MinJobAge=3600
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=32 RealMemory=256000 Gres=gpu:2
PartitionName=main Nodes=localhost Default=YES MaxTime=INFINITE State=UP
PartitionName=cards Nodes=localhost MaxTime=INFINITE State=UP
END

hostname localhost
ip link set lo up
# With one address only, Slurm cannot look up even 127.0.0.1.
ip addr add 127.0.0.2/8 dev lo
# The plugin drops SLURM_CONF inside jobs, so the files must be in the usual place.
mount --bind etc /etc/slurm

mungekey --create --keyfile munge.key
munged --force --key-file "$scratch/munge.key" --socket "$scratch/munge.sock" \
    --pid-file "$scratch/munge.pid" --log-file "$scratch/munge.log" --seed-file "$scratch/munge.seed"
slurmctld
slurmd -N localhost
until [ "$(sinfo --noheader --partition main --format %T)" = idle ]; do sleep 0.2; done
echo ready
# As the namespace's first process this reaps the rest, and its end is theirs.
read -r _ || true
