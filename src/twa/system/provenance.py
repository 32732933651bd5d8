"""Facts about where and with what a stage ran."""

import os
import platform
import subprocess
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import torch

from twa.system.runtime import Runtime
from twa.version import __version__

_LIBRARIES = ("torch", "torchvision", "numpy", "pillow", "transformers", "pot")


def stage_record(
    device: torch.device, seconds: float, runtime: Runtime | None = None
) -> dict[str, Any]:
    return {
        "seconds": round(seconds, 3),
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else _processor(),
        "threads": torch.get_num_threads(),
        "slurm_job": os.environ.get("SLURM_JOB_ID"),
        "commit": None if runtime and runtime.in_process else _commit(),
        "libraries": _libraries(),
    }


@cache
def _libraries() -> dict[str, str]:
    found = {"twa": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found


@cache
def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"CPU: {names[0] if names else platform.machine()}"


@cache
def _commit() -> str | None:
    """The commit of the checkout that this package runs from, if it does."""
    checkout = Path(__file__).parents[3]
    if not (checkout / ".git").exists():
        return None
    try:
        command = ["git", "--no-optional-locks", "describe", "--always", "--dirty"]
        found = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return found.stdout.strip()
