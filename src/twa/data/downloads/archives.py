"""The files of a zip archive, a tar archive or a folder, read in the same way.

Nothing is unpacked, so a member's name never becomes a path to write to, and a cluster is spared
half a million small files.
"""

import gzip
import os
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

from twa.errors import UserError
from twa.system.logs import Progress

_DAMAGE = (EOFError, gzip.BadGzipFile, tarfile.TarError, zipfile.BadZipFile, zlib.error)


class Members(Mapping[str, bytes]):
    """Contents by name, with `/` between folders. Several threads may read at once."""

    def __init__(self, source: Path, places: dict[str, Any], read: Callable[[Any], bytes]) -> None:
        self.source, self._places, self._read = source, places, read

    def __getitem__(self, name: str) -> bytes:
        try:
            return self._read(self._places[name])
        except (*_DAMAGE, NotImplementedError, OSError) as error:
            raise UserError(f"Cannot read {name} in {self.source} ({error}).") from None

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


@contextmanager
def members(
    source: Path,
    scratch: Path,
    wanted: Callable[[str], object] = bool,
    limit: int | None = None,
) -> Iterator[Members]:
    """The regular files whose names are `wanted`, or the first `limit` of them.

    A tar archive can only be read from its start, so those files are first copied end to end into
    a nameless file in `scratch`.
    """
    with ExitStack() as stack:
        read: Callable[[Any], bytes]
        try:
            if source.is_dir():
                places = dict(islice(_chosen(_walk(source), wanted), limit))
                read = Path.read_bytes
            elif source.suffix == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(source))
                entries = ((e.filename, e) for e in archive.infolist() if not e.is_dir())
                places, read = dict(islice(_chosen(entries, wanted), limit)), archive.read
            else:
                chosen = islice(_chosen(_tar_files(source), wanted), limit)
                contents = ((name, content.read()) for name, content in chosen)
                files = stack.enter_context(spooled(source, scratch, contents))
                places, read = {name: name for name in files}, files.__getitem__
        except _DAMAGE as error:
            reason = str(error).splitlines()[0].rstrip(":")
            raise UserError(
                f"{source} is cut off or damaged ({reason}). "
                "Put the whole archive in its place, or move it away to have it fetched again."
            ) from None
        yield Members(source, places, read)


def is_gzip(file: Path) -> bool:
    """Whether a file's content is gzip. Some browsers unpack a download and keep its name."""
    with file.open("rb") as content:
        return content.read(2) == b"\x1f\x8b"


def _chosen(
    entries: Iterator[tuple[str, Any]], wanted: Callable[[str], object]
) -> Iterator[tuple[str, Any]]:
    for spelled, place in entries:
        name = PurePosixPath(spelled)
        # Hidden files are what archivers and file managers leave behind, such as ._photo.png.
        if not any(part.startswith(".") for part in name.parts) and wanted(str(name)):
            yield str(name), place


def _walk(folder: Path) -> Iterator[tuple[str, Path]]:
    for parent, _, names in os.walk(folder, followlinks=True):
        inside = Path(parent).relative_to(folder).as_posix()
        yield from ((f"{inside}/{name}", Path(parent, name)) for name in names)


@contextmanager
def spooled(
    source: Path, scratch: Path, contents: Iterable[tuple[str, bytes]]
) -> Iterator[Members]:
    """Contents that come in one pass, kept in a nameless file so that any can be read."""
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=scratch) as spool:
        places = {}
        for name, content in contents:
            start = spool.tell()
            places[name] = (spool.write(content), start)
        spool.flush()
        yield Members(source, places, lambda place: os.pread(spool.fileno(), *place))


def _tar_files(source: Path) -> Iterator[tuple[str, IO[bytes] | None]]:
    megabytes = source.stat().st_size // 10**6
    progress = Progress(megabytes + 1, unit=f"{source.name}, MB")
    with source.open("rb") as raw, tarfile.open(fileobj=raw) as archive:
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
            if entry.isreg():
                yield entry.name, archive.extractfile(entry)
            progress.show(raw.tell() // 10**6)
        while archive.fileobj.read(2**20):  # gzip checks its sum only at the very end.
            pass
