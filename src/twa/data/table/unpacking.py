"""A file's bytes, whatever compressed them. Names lie, so content decides."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from twa.data.table import limits
from twa.errors import UserError

ZIP = b"PK\3\4"
_DAMAGE = (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error)


def unpacked(path: Path) -> bytes:
    content = path.read_bytes()
    try:
        for _ in range(2):  # Such as .tar.gz, or .xlsx.zip.
            if stream := _opened(content, path):
                content = _read(stream, path)
    except (*_DAMAGE, zipfile.BadZipFile, tarfile.TarError) as error:
        raise UserError(f"{path} cannot be unpacked, and may be cut short: {error}.") from None
    return content


def _opened(content: bytes, path: Path) -> Any:
    source = io.BytesIO(content)
    if content.startswith(b"\x1f\x8b"):
        return gzip.open(source)
    if content.startswith(b"BZh") and content[4:10] == b"1AY&SY":
        return bz2.open(source)
    if content.startswith(b"\xfd7zXZ\0"):
        return lzma.open(source)
    if content.startswith(b"\x28\xb5\x2f\xfd"):
        return pa.input_stream(pa.py_buffer(content), compression="zstd")
    if content[257:263] in (b"ustar\0", b"ustar "):
        tar = tarfile.open(fileobj=source)  # noqa: SIM115 (it is in memory)
        return tar.extractfile(_only_file([m.name for m in tar if m.isfile()], path))
    if content.startswith(ZIP):
        archive = zipfile.ZipFile(source)
        if not {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
            return archive.open(_only_file(archive.namelist(), path))
        _check_bytes(sum(member.file_size for member in archive.infolist()), path)
    return None


def _only_file(names: list[str], path: Path) -> str:
    files = [name for name in names if not (name.endswith("/") or Path(name).name.startswith("."))]
    if len(files) != 1:
        raise UserError(f"{path} holds {len(files):,} files. Unpack it, and name the tables.")
    return files[0]


def _read(stream: IO[bytes], path: Path) -> bytes:
    content = io.BytesIO()
    while block := stream.read(2**24):
        content.write(block)
        _check_bytes(content.tell(), path)
    return content.getvalue()


def _check_bytes(size: int, path: Path) -> None:
    limits.check(size, limits.BYTES, f"bytes in {path} once unpacked", "Take a sample of the rows.")
