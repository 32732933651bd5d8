"""Starting the one-node Slurm of tests/paper/slurm/cluster.sh. It needs root."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "paper/slurm/cluster.sh"


@contextmanager
def cluster(site="friendly"):
    """The words that run a command inside the cluster's namespaces. Its jobs end with it."""
    spaces = ["--net", "--mount", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"]
    with tempfile.TemporaryDirectory() as scratch:  # A socket's path must be short.
        command = ["unshare", *spaces, SCRIPT, scratch, site]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as slurm:
            assert slurm.stdout.readline() == b"ready\n", "Slurm did not start."
            pids = f"--pid=/proc/{slurm.pid}/ns/pid_for_children"
            enter = ["nsenter", f"--target={slurm.pid}", "--net", "--mount", "--uts", pids]
            yield ["env", f"SLURM_CONF={scratch}/etc/slurm.conf", *enter]
