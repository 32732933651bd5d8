"""Which GPUs this process was given, without importing torch."""

import os
import subprocess
from functools import cache


def given_gpus() -> list[str]:
    """Their ids, as CUDA_VISIBLE_DEVICES takes them."""
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu for gpu in listed.split(",") if gpu not in ("", "-1", "NoDevFiles")]
    return list(_installed_gpus())


@cache
def _installed_gpus() -> tuple[str, ...]:
    try:
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        found = subprocess.run(query, capture_output=True, text=True, check=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return ()
    return tuple(found.stdout.split())
