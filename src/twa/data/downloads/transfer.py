"""Bringing one address's bytes to disk, with time-outs, retries and resumption."""

import logging
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import gdown
import requests
from gdown.exceptions import DownloadError, FileURLRetrievalError

from twa.data.downloads.checks import Fault
from twa.logs import Progress

log = logging.getLogger(__name__)

TIMEOUT = 60.0
"""Seconds of silence after which a connection is given up."""
PAUSES = (2.0, 10.0)
"""Seconds before each retry. An attempt that gets further than all before it is not counted."""

_MB = 10**6


class _Passing(Fault):
    """A fault that another attempt may not meet."""


class _CannotResume(Exception):
    pass


def transfer(url: str, scratch: Path, size: int | None) -> Path:
    """The complete file, somewhere in `scratch`. What an earlier call left there is continued."""
    if url.startswith("hf://"):
        return _from_hub(url, scratch)
    furthest, failures = _bytes_in(scratch), 0
    while True:
        try:
            return _resumed_or_anew(url, scratch, size)
        except _Passing as fault:
            if (reached := _bytes_in(scratch)) > furthest:
                furthest, failures = reached, 0
            if failures == len(PAUSES):
                raise
            log.info("%s: %s; trying again", url, fault)
            time.sleep(PAUSES[failures])
            failures += 1


def _resumed_or_anew(url: str, scratch: Path, size: int | None) -> Path:
    try:
        return _attempt(url, scratch, size)
    except _CannotResume:
        log.info("%s cannot be resumed; starting from the beginning", url)
        # Beside the earlier part, which is still of use if the refusal was a passing one.
        shutil.rmtree(scratch / "anew", ignore_errors=True)
        return _attempt(url, scratch / "anew", size)


def _attempt(url: str, scratch: Path, size: int | None) -> Path:
    scratch.mkdir(parents=True, exist_ok=True)
    file = scratch / "file"
    try:
        gdown.download(
            url,
            str(file),
            quiet=True,
            resume=True,
            use_cookies=False,
            timeout=TIMEOUT,
            progress=_reporter(size),
        )
    except FileURLRetrievalError as error:
        words = " ".join(str(error).split("\n\n")[:2][-1].split())
        raise Fault(f"Google Drive gave a web page (HTML) and not the file: {words}") from None
    except DownloadError as error:
        if "did not honor" in str(error):
            raise _CannotResume from None
        raise _Passing(f"the transfer was cut off after {_bytes_in(scratch):,} bytes") from None
    except requests.HTTPError as error:
        raise _refusal(error.response.status_code, error.response.reason) from None
    except requests.exceptions.SSLError as error:
        raise Fault(f"no secure connection could be made ({_root_of(error)})") from None
    except (requests.ConnectionError, requests.Timeout) as error:
        if isinstance(_root_of(error), TimeoutError):
            raise _Passing(f"the server was silent for {TIMEOUT:g} seconds") from None
        raise _Passing(f"the server could not be reached ({_root_of(error)})") from None
    except requests.RequestException as error:
        raise Fault(f"the request failed ({error})") from None
    return file


def _from_hub(url: str, scratch: Path) -> Path:
    # The hub's client knows tokens and HF_ENDPOINT, and has its own retries. It is slow to import.
    from huggingface_hub import hf_hub_download

    owner, repository, name = url.removeprefix("hf://").split("/", 2)
    repository, _, revision = repository.partition("@")
    try:
        return Path(
            hf_hub_download(
                f"{owner}/{repository}", name, revision=revision or None, local_dir=scratch
            )
        )
    except Exception as error:  # Its errors have no common base, and vary with its HTTP library.
        response = getattr(error, "response", getattr(error.__cause__, "response", None))
        if response is not None and response.status_code >= 400:
            raise _refusal(response.status_code, response.reason_phrase) from None
        raise Fault(f"the hub did not deliver it ({_root_of(error)})") from None


def _refusal(status: int, reason: str) -> Fault:
    kind = _Passing if status >= 500 or status in (408, 429) else Fault
    return kind(f"the server answered HTTP {status} {reason}".rstrip())


def _root_of(error: BaseException) -> BaseException:
    cause = error.__cause__ or error.__context__
    return _root_of(cause) if cause else error


def _bytes_in(scratch: Path) -> int:
    return max((file.stat().st_size for file in scratch.rglob("*") if file.is_file()), default=0)


def _reporter(size: int | None) -> Callable[[int, int | None], None]:
    progress: Progress | None = None

    def report(done: int, announced: int | None) -> None:
        nonlocal progress
        total = (announced or size or 0) // _MB
        if done // _MB < total:
            progress = progress or Progress(total, done // _MB, "MB")
            progress.show(done // _MB)

    return report
