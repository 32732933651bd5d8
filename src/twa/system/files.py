"""Atomic writes, and JSON files that carry the version of their format."""

import errno
import json
import os
import shutil
import stat
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from twa.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that becomes `path` only if the block finishes."""
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.filename and not str(scratch).startswith(str(error.filename)):
            raise  # The block failed on some other file.
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        if scratch.exists():
            scratch.unlink()


def write_through(path: Path, content: bytes) -> None:
    """Write to a path that a user names: replace the file it leads to, or write to its stream."""
    try:
        if _is_stream(path):
            path.write_bytes(content)
            return
        file = path.resolve() if path.is_symlink() else path
        with replacing(file) as scratch:
            if file.exists():
                _copy_permissions(file, scratch)
            scratch.write_bytes(content)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from None


def _is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device, or an open file such as a redirected /dev/stdout."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return True
    except FileNotFoundError:
        return False
    while path.parent.resolve() != Path("/dev/fd").resolve():
        if not path.is_symlink():
            return False
        path = path.parent / path.readlink()
    return True


def _copy_permissions(file: Path, scratch: Path) -> None:
    """Create `scratch` with the file's group and permissions, so that a private file stays so."""
    if not os.access(file, os.W_OK):  # Renaming would replace even a read-only file.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    scratch.touch(0o600)
    if scratch.stat().st_gid != file.stat().st_gid:
        os.chown(scratch, -1, file.stat().st_gid)
    shutil.copystat(file, scratch)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(
    path: Path, content: Mapping[str, Any], version: int = 1, indent: int | None = 1
) -> None:
    text = json.dumps({"format": version, **content}, indent=indent, allow_nan=False)
    write_text(path, text + "\n")


def read_json(path: Path, version: int = 1) -> dict[str, Any]:
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Delete it and build it again.") from None
    check_format(path, content.pop("format", None) if isinstance(content, dict) else None, version)
    return dict(content)


def check_format(path: Path, found: object, newest: int) -> None:
    if not isinstance(found, int):
        raise UserError(f"{path} was not written by twa: it has no format version.")
    if found > newest:
        raise UserError(
            f"{path} has format {found}, and this release reads up to {newest}. Upgrade twa."
        )
