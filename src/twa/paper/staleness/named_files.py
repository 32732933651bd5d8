"""The files and folders that a dataset plug-in's settings name, and whether they have changed."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypedDict

from twa.settings.plugins import PACKAGES
from twa.settings.specs import DataSpec, Spec


class Fingerprint(TypedDict):
    content: str
    listing: str
    """A hash of names, sizes and times. While it stays, the content is not read again."""


def named_files(spec: Spec, results: Path) -> list[str]:
    """The existing paths among a dataset plug-in's settings.

    The built-in loaders have none: their files have receipts, or are among the settings.
    """
    if not isinstance(spec, DataSpec) or spec.dataset.module.startswith(PACKAGES["datasets"]):
        return []
    texts = {os.path.expanduser(text) for text in _texts_in(spec.dataset.options)}  # noqa: PTH111
    # Unlike Path.exists, this takes any text, however long.
    paths = [Path(text) for text in texts if os.path.exists(text)]  # noqa: PTH110
    # A setting such as "." or "/" is a folder too, but one that every run changes.
    written_to = Path.cwd().resolve(), results.resolve()
    return sorted(
        str(path)
        for path in paths
        if not any(folder.is_relative_to(path.resolve()) for folder in written_to)
    )


def fingerprint(path: str) -> Fingerprint:
    files = _files_at(path)
    return {"content": _content(files), "listing": _listing(files)}


def has_changed(path: str, then: Fingerprint) -> bool:
    files = _files_at(path)
    return _listing(files) != then["listing"] and _content(files) != then["content"]


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)


def _files_at(path: str) -> list[Path]:
    """The file itself, or those below a folder that are not hidden."""
    files = [Path(path)]
    for folder, folders, names in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        files += [Path(folder, name) for name in names if not name.startswith(".")]
    return sorted(file for file in files if file.is_file())


def _listing(files: list[Path]) -> str:
    states = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr(states).encode()).hexdigest()[:16]


def _content(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as opened:
            digest.update(bytes(file) + hashlib.file_digest(opened, "sha256").digest())
    return digest.hexdigest()[:16]
