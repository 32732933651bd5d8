"""A file to download, and ways to see what became of it."""

import hashlib

import numpy as np
import pytest

from twa.data.downloads.fetch import obtain
from twa.errors import UserError

CONTENT = np.random.default_rng(0).bytes(3 * 2**20)
SHA256 = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"
FIRST, SECOND = "first/set.bin", "second/set.bin"


def put(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    return file


def failure(download, runtime, accepted=None):
    with pytest.raises(UserError) as caught:
        obtain(download, runtime, accepted or {})
    return str(caught.value)


def snapshot(folder):
    """Changes if anything below the folder is made, removed, replaced or written to."""
    stats = {path: path.lstat() for path in [folder, *folder.rglob("*")]}
    return {path: (s.st_ino, s.st_size, s.st_mtime_ns, s.st_mode) for path, s in stats.items()}
