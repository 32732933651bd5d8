"""Bringing one address's bytes to disk. gdown and the hub's client retry and resume."""

import shutil
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import gdown
import requests
from gdown.exceptions import DownloadError, FileURLRetrievalError

from twa.data.downloads.checks import Fault
from twa.system.logs import Progress

TIMEOUT = 60.0
"""Seconds of silence after which a connection is given up."""
RETRIES = 5
_MB = 10**6


def transfer(url: str, scratch: Path, size: int | None) -> Path:
    """The complete file, somewhere in `scratch`. What an earlier call left there is continued."""
    scratch.mkdir(parents=True, exist_ok=True)
    if ".zip#" in url:
        return _from_archive(url, scratch)
    if url.startswith("hf://"):
        return _from_hub(url, scratch)
    return _from_server(url, scratch, size)


def _from_server(url: str, scratch: Path, size: int | None) -> Path:
    if file := _continued(url, scratch, size):
        return file
    # The earlier part is kept, in case the server resumes another time.
    anew = scratch / "anew"
    shutil.rmtree(anew, ignore_errors=True)
    anew.mkdir()
    if file := _continued(url, anew, size):
        return file
    raise Fault("the transfer was cut off, and the server cannot resume it")


def _continued(url: str, folder: Path, size: int | None) -> Path | None:
    """Download the rest of a part. Returns None if the server refuses to continue."""
    file = folder / "file"
    options: dict[str, Any] = {"quiet": True, "use_cookies": False, "progress": _reporter(size)}
    try:
        gdown.download(url, str(file), resume=True, timeout=TIMEOUT, retries=RETRIES, **options)
    except FileURLRetrievalError as error:
        reason = " ".join(str(error).split("\n\n")[:2][-1].split())  # Its second paragraph.
        raise Fault(f"Google Drive gave a web page (HTML) and not the file: {reason}") from None
    except (DownloadError, requests.RequestException) as error:
        if "did not honor" in str(error):
            return None
        raise _fault(error) from None
    return file


def _from_hub(url: str, scratch: Path) -> Path:
    """A file, or a folder if the address ends in a slash."""
    from huggingface_hub import HfApi, hf_hub_download  # It is slow to import.

    kind = "dataset" if url.startswith("hf://datasets/") else None
    owner, repository, name = url.removeprefix("hf://").removeprefix("datasets/").split("/", 2)
    repository, _, revision = f"{owner}/{repository}".partition("@")
    place: dict[str, Any] = {"repo_type": kind, "revision": revision or None}
    try:
        files = [name]
        if name.endswith("/"):
            # Not snapshot_download, which passes off an earlier part as whole when the hub is down.
            listed = HfApi().list_repo_files(repository, **place)
            files = [file for file in listed if file.startswith(name)]
        for file in files:
            hf_hub_download(repository, file, local_dir=scratch, **place)
    except Exception as error:  # Its errors have no common base, and vary with its HTTP library.
        raise _fault(error) from None
    if not files:
        raise Fault(f"the repository holds no {name}")
    return scratch / name


def _from_archive(url: str, scratch: Path) -> Path:
    """The member that the address names after its #. The hub sends only the index and that."""
    from huggingface_hub import HfFileSystem

    address, _, member = url.partition("#")
    if address.startswith("hf://"):
        try:
            with HfFileSystem().open(address, block_size=2**20) as archive:
                content = _member_of(archive, member)
        except Exception as error:
            raise _fault(error) from None
    else:
        content = _member_of_whole_archive(address, member, scratch)
    if content is None:
        raise Fault(f"the archive holds no {member}")
    (scratch / "member").write_bytes(content)
    return scratch / "member"


def _member_of_whole_archive(address: str, member: str, scratch: Path) -> bytes | None:
    archive = _from_server(address, scratch, None)
    try:
        return _member_of(archive, member)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        archive.unlink()  # Or the next attempt would take it as finished.
        raise _fault(error) from None


def _member_of(archive: Path | IO[bytes], member: str) -> bytes | None:
    """The member of this name, in whichever folder of the archive it is."""
    with zipfile.ZipFile(archive) as opened:
        for name in opened.namelist():
            if f"/{name}".endswith(f"/{member}"):
                return opened.read(name)
    return None


def _fault(error: BaseException) -> Fault:
    """The HTTP status if there is one, or else the first cause."""
    response = getattr(error, "response", None)
    if response is not None and response.status_code >= 400:
        return Fault(f"the server answered HTTP {response.status_code}")
    if cause := error.__cause__ or error.__context__:
        return _fault(cause)
    return Fault(f"the transfer failed ({type(error).__name__}: {error})")


def _reporter(size: int | None) -> Callable[[int, int | None], None]:
    progress: Progress | None = None

    def report(done: int, announced: int | None) -> None:
        nonlocal progress
        total = (announced or size or 0) // _MB
        if done // _MB < total:
            progress = progress or Progress(total, done // _MB, "MB")
            progress.show(done // _MB)

    return report
