"""Atomic writes, and JSON files that carry the version of their format."""

import json
import os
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
    """For a file that a user names. A link, a pipe, a device or a private file stays what it is.

    If the writing fails, an earlier file is intact.
    """
    try:
        target = Path(os.path.realpath(path))
        if _is_stream(path):
            path.write_bytes(content)
        elif target.exists() and not _is_replaceable(target):
            _overwrite(target, content)
        else:
            with replacing(target if path.is_symlink() else path) as scratch:
                scratch.touch()
                if target.exists():
                    scratch.chmod(stat.S_IMODE(target.stat().st_mode))
                scratch.write_bytes(content)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from None


def _is_stream(path: Path) -> bool:
    """A pipe or a device, or what is already open, as /dev/stdout is even if it is a file."""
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


def _is_replaceable(file: Path) -> bool:
    """Whether a new file may take its name, with no loss of its owner, mount or other names."""
    state = file.stat()
    return (
        (state.st_nlink, state.st_uid, state.st_gid) == (1, os.geteuid(), os.getegid())
        and state.st_dev == file.parent.stat().st_dev
        and all(os.access(each, os.W_OK) for each in (file, file.parent))
    )


def _overwrite(file: Path, content: bytes) -> None:
    """The part that needs more room goes first, so that a full disk shows before any loss."""
    size = file.stat().st_size
    try:
        with file.open("ab") as end:
            end.write(content[size:])
    except OSError:
        os.truncate(file, size)
        raise
    with file.open("r+b") as start:
        start.write(content[:size])
        start.truncate(len(content))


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
