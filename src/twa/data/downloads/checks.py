"""Telling whether a file is the one that was declared."""

import gzip
import hashlib
import zlib
from pathlib import Path

from twa.data.downloads.archives import is_gzip
from twa.data.downloads.wholeness import is_far_too_short, sign_of_a_cut
from twa.settings.base import Download


class Fault(Exception):
    """Why a file or an address is of no use, as a clause."""


class WrongChecksum(Fault):
    def __init__(self, reason: str, sha256: str) -> None:
        super().__init__(reason)
        self.sha256 = sha256


def verify(
    file: Path, download: Download, accepted: str | None = None, recorded: str | None = None
) -> tuple[str, bool]:
    """The file's `sha256:...`, and whether it passed only as the one that the user `accepted`.

    `recorded` is the checksum of the first download, for a file that has no published one.
    """
    size = file.stat().st_size
    if not size:
        raise Fault("it is empty")
    if _is_web_page(file):
        raise Fault("it is a web page (HTML) and not the file")
    sha256 = checksum_of(file, "sha256")
    if download.checksum:
        return sha256, not _is_published(file, download, sha256, accepted)
    if sha256 != accepted and (sign := sign_of_a_cut(file, download)):
        raise WrongChecksum(f"it is cut off or damaged at {size:,} bytes ({sign})", sha256)
    expected = accepted or recorded
    if expected and sha256 != expected:
        raise _mismatch(sha256, expected, sha256)
    return sha256, False


def _is_published(file: Path, download: Download, sha256: str, accepted: str | None) -> bool:
    """Whether it is the published file or the one that the user accepted. Else raises."""
    assert download.checksum
    algorithm = download.checksum.partition(":")[0]
    found = sha256
    if download.gunzip or algorithm != "sha256":
        found = checksum_of(file, algorithm, download.gunzip)
    if found == download.checksum:
        return True
    if sha256 == accepted:
        return False
    if accepted:
        raise _mismatch(sha256, accepted, sha256)
    if is_far_too_short(file, download):
        sizes = f"{file.stat().st_size:,} of about {download.size:,} bytes"
        raise WrongChecksum(f"it seems cut off, with {sizes}", sha256)
    raise _mismatch(found, download.checksum, sha256)


def _mismatch(found: str, expected: str, sha256: str) -> WrongChecksum:
    return WrongChecksum(f"its checksum is {found}, where {expected} is expected", sha256)


def checksum_of(file: Path, algorithm: str, gunzip: bool = False) -> str:
    try:
        with gzip.open(file) if gunzip and is_gzip(file) else file.open("rb") as content:
            digest = hashlib.file_digest(
                content, lambda: hashlib.new(algorithm, usedforsecurity=False)
            )
    except EOFError:
        raise Fault(f"it is cut off after {file.stat().st_size:,} bytes") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise Fault(f"it cannot be unpacked with gzip ({error})") from None
    return f"{algorithm}:{digest.hexdigest()}"


def _is_web_page(file: Path) -> bool:
    with file.open("rb") as content:
        start = content.read(1024).removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    return start.startswith(b"<") and any(tag in start for tag in (b"<!doctype html", b"<html"))
