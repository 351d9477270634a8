"""Against a real one-node Slurm, in namespaces that reach no network and no host service."""

import json
import os
import shutil
import subprocess
import sys
import time

import psutil
import pytest

from harness.core.errors import HarnessError
from harness.jobs.slurm import _sbatch_options

TOOLS = ("unshare", "nsenter", "ip", "munged", "slurmctld", "slurmd", "sbatch")
UNSHARE = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"]
CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={0}/munge.socket
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=1
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=64000
PartitionName=all Nodes=localhost Default=YES State=UP
"""
START = """
set -e
mount -t tmpfs none /run
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # name resolution wants an address besides 127.0.0.1
munged --foreground --force --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" \\
    --pid-file="$PWD/munged.pid" --seed-file="$PWD/munged.seed" &
until [ -S munge.socket ]; do sleep 0.1; done
slurmctld -D &
slurmd -D &
touch started
wait
"""


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return value


@pytest.fixture
def cluster(tmp_path_factory):
    """Starts a command on the cluster's one node."""
    if not all(map(shutil.which, TOOLS)) or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("needs Slurm, munge and the right to make namespaces")
    folder = tmp_path_factory.mktemp("slurm")
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # v2 would ask systemd
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    environment = os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}
    with (folder / "daemons.log").open("w") as log:
        holder = subprocess.Popen(
            [*UNSHARE, "sh", "-c", START], cwd=folder, env=environment, stdout=log, stderr=log
        )
    started = []

    def start(*words):
        [first] = psutil.Process(holder.pid).children()
        enter = ["nsenter", f"--target={first.pid}", "--net", "--uts", *map(str, words)]
        pipe = subprocess.PIPE
        started.append(
            subprocess.Popen(enter, env=environment, stdout=pipe, stderr=pipe, text=True)
        )
        return started[-1]

    try:
        until((folder / "started").exists, 30)
        until(lambda: "idle" in start("sinfo", "--noheader", "--format=%t").communicate()[0], 60)
        yield start
    finally:
        for process in [*started, holder]:
            process.kill()
            process.communicate()


def scores(results):
    return {(each["submission"], each["seed"]): each["metrics"] for each in results}


def test_a_cluster_gives_what_a_local_run_gives(cluster, run, tiny, monkeypatch, tmp_path):
    harness = [sys.executable, "-m", "harness"]
    words = ["reproduce", tiny("mine"), "-b", "demo", "--recipe", "brief", "--seeds", 2]
    words += ["--device", "cpu", "--json"]

    def queue():
        listing = cluster("squeue", "--array", "--noheader", "--format=%i").communicate()[0]
        return sorted(listing.split())

    def finish(process, status):
        out, err = process.communicate(timeout=600)
        assert process.returncode == status, err
        return out, err

    assert (
        "Slurm refused"
        in finish(cluster(*harness, *words, "--slurm", "--sbatch=partition=x"), 2)[1]
    )

    # Whoever stops waiting and comes back finds the same jobs, which are not submitted again.
    cluster("scontrol", "update", "partition=all", "state=down").communicate()
    impatient = cluster(*harness, *words, "--slurm")
    next(line for line in impatient.stderr if "jobs go on" in line)
    impatient.kill()
    patient = cluster(*harness, *words, "--slurm")
    assert "0 jobs; 2 in the queue" in next(line for line in patient.stderr if "Submitting" in line)
    cluster("scancel", queue()[1]).communicate()
    cluster("scontrol", "update", "partition=all", "state=up").communicate()
    out, err = finish(patient, 2)
    assert [each["seed"] for each in json.loads(out)] == [0]
    assert "seed 1: Slurm job" in err and "was cancelled" in err

    out, err = finish(cluster(*harness, *words, "--slurm"), 0)
    assert "Submitting 1 job;" in err
    on_cluster = scores(json.loads(out))
    evaluation = ["eval", words[1], "--device", "cpu", "--json"]
    out, err = finish(cluster(*harness, *evaluation, "--slurm"), 0)
    assert "Submitting 1 job;" in err and "not run again" in err
    on_cluster |= scores(json.loads(out))

    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "local"))
    assert len(on_cluster) == 3
    assert scores(run(*words).json + run(*evaluation).json) == on_cluster


def test_sbatch_options_replace_the_defaults_that_they_would_clash_with():
    assert _sbatch_options("auto", [])["gpus-per-node"] == "1"
    assert "gpus-per-node" not in _sbatch_options("cpu", [])
    options = _sbatch_options("auto", ["gres=gpu:a100:1", "mem-per-cpu=4G", "time=30"])
    assert options == {
        "gres": "gpu:a100:1",
        "mem-per-cpu": "4G",
        "time": "30",
        "cpus-per-task": "4",
    }


@pytest.mark.parametrize("word", ["partition", "time=1:00:00", "job-name=x", "comment=a\nb"])
def test_unusable_sbatch_options_are_refused(word):
    with pytest.raises(HarnessError, match="KEY=VALUE"):
        _sbatch_options("auto", [word])
