"""The content of a file that may be compressed, or be the only file in an archive."""

import hashlib
import io
import os
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

from xopen import xopen

from twa.errors import UserError
from twa.fit.reading import limits

ZIP_START = b"PK\3\4"
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "content.xml"}
_MOST_LAYERS = 3


class Content:
    """It is unpacked while it is read, so a file that is too large never fills the memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._piped = None if path.is_file() else path.read_bytes()  # A pipe can be read once.
        with ExitStack() as stack:
            packed = stack.enter_context(self._packed())
            try:
                for file in self._layers(packed, stack):
                    self.size = self._checked_size(file)
            except UserError:
                raise
            except Exception as error:  # Each kind of compression has errors of its own.
                raise UserError(
                    f"{path} cannot be unpacked, and may be cut short: {error}."
                ) from None

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            *_, innermost = self._layers(stack.enter_context(self._packed()), stack)
            yield innermost

    @cached_property
    def digest(self) -> bytes:
        digest = hashlib.sha256()
        with self.opened() as file:
            while block := file.read(2**22):
                digest.update(block)
        return digest.digest()

    def _packed(self) -> IO[bytes]:
        if self._piped is not None:
            return io.BytesIO(self._piped)
        # With no name, so that its content tells the compression.
        return os.fdopen(os.open(self.path, os.O_RDONLY), "rb")

    def _checked_size(self, file: IO[bytes]) -> int:
        size = 0
        while block := file.read(2**22):
            size += len(block)
            limits.check_bytes(size, self.path)
        return size

    def _layers(self, file: IO[bytes], stack: ExitStack) -> Iterator[IO[bytes]]:
        """The file, what is packed in it, and so on. Each stands at its start."""
        yield file
        for _ in range(_MOST_LAYERS):
            if (inner := self._packed_in(file)) is file:
                file.seek(0)
                return
            yield (file := stack.enter_context(inner))

    def _packed_in(self, file: IO[bytes]) -> IO[bytes]:
        """The file itself if there is nothing. A workbook is a zip archive, but is left whole."""
        path, start = self.path, start_of(file, 263)
        if start[257:] in (b"ustar\0", b"ustar "):
            tar = tarfile.TarFile(fileobj=file)
            names = [member.name for member in tar if member.isfile()]
            return tar.extractfile(_only_file(path, names)) or io.BytesIO()
        if not start.startswith(ZIP_START):
            return xopen(file, "rb", threads=0)
        archive = zipfile.ZipFile(file)
        limits.check_bytes(sum(member.file_size for member in archive.infolist()), path)
        names = archive.namelist()
        return file if _WORKBOOK_MEMBERS & set(names) else archive.open(_only_file(path, names))


def start_of(file: IO[bytes], size: int = 8) -> bytes:
    """Its first bytes. The file is left at its start."""
    file.seek(0)
    start = file.read(size)
    file.seek(0)
    return start


def _only_file(path: Path, names: list[str]) -> str:
    files = [name for name in names if not (name.endswith("/") or Path(name).name.startswith("."))]
    if len(files) != 1:
        raise UserError(f"{path} holds {len(files):,} files. Unpack it, and name the tables.")
    return files[0]
