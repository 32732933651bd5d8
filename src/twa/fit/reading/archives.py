"""Opening a file that may be compressed, or be the only file in a zip or tar archive."""

import hashlib
import io
import os
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from twa.errors import UserError
from twa.fit.reading import limits

ZIP_START = b"PK\3\4"
_COMPRESSED_STARTS = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
"""The first bytes of gzip, bzip2, xz and Zstandard."""
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "content.xml"}
_BLOCK = 2**20


class Content:
    """A file's unpacked bytes. They are streamed, so a file past the limit is never held whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._piped = None if path.is_file() else path.read_bytes()  # A pipe can be read once.
        try:
            with self.open() as file:
                self.start = file.read(_BLOCK)
                digest, size = hashlib.sha256(self.start), len(self.start)
                while size <= limits.BYTES and (block := file.read(_BLOCK)):
                    digest.update(block)
                    size += len(block)
        except (UserError, PermissionError, ImportError):
            raise
        except Exception as error:  # Each kind of compression has errors of its own.
            raise UserError(f"{path} cannot be unpacked, and may be cut short: {error}.") from None
        limits.check_bytes(size, path)
        self.digest = digest.digest()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            file: IO[bytes]
            if self._piped is None:  # With no name, so that xopen goes by content, not by suffix.
                file = stack.enter_context(os.fdopen(os.open(self.path, os.O_RDONLY), "rb"))
            else:
                file = io.BytesIO(self._piped)
            yield self._unpacked(file, stack)

    def _unpacked(self, file: IO[bytes], stack: ExitStack) -> IO[bytes]:
        is_compressed = file.read(6).startswith(_COMPRESSED_STARTS)
        file.seek(0)
        if is_compressed:
            from xopen import xopen  # An export reads other files without it.

            file = stack.enter_context(xopen(file, "rb", threads=0))
        start = file.read(263)
        file.seek(0)
        if start[257:] in (b"ustar\0", b"ustar "):
            tar = tarfile.TarFile(fileobj=file)
            name = self._only([member.name for member in tar if member.isfile()])
            return self._unpacked(tar.extractfile(name) or io.BytesIO(), stack)
        if start.startswith(ZIP_START):
            archive = zipfile.ZipFile(file)
            limits.check_bytes(sum(member.file_size for member in archive.infolist()), self.path)
            if _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
                return self._unpacked(archive.open(self._only(archive.namelist())), stack)
            file.seek(0)
        return file

    def _only(self, members: list[str]) -> str:
        """The name of an archive's one file. Hidden ones, such as macOS adds, do not count."""
        files = [name for name in members if not (name.endswith("/") or Path(name).name[0] == ".")]
        if len(files) != 1:
            raise UserError(
                f"{self.path} holds {len(files):,} files. Unpack it, and name the tables."
            )
        return files[0]
