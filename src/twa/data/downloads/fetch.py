"""The download stage: each declared file is found or fetched, checked, and put on a receipt."""

import hashlib
import logging
import posixpath
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from twa.data.downloads.checks import Fault, WrongChecksum, verify
from twa.data.downloads.transfer import transfer
from twa.data.downloads.wholeness import is_surely_whole
from twa.errors import UserError
from twa.settings.base import Download
from twa.settings.specs import FetchSpec
from twa.system.files import write_json, write_text
from twa.system.runtime import Runtime

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Found:
    """A line of the receipt. A folder has no size or checksum."""

    path: str
    size: int | None = None
    checksum: str | None = None
    substitute: bool = False
    """It is not the published file, and the config accepts it."""


def run(spec: FetchSpec, runtime: Runtime) -> None:
    files = obtain_all(spec, runtime)
    write_json(runtime.results / spec.receipt, {"files": list(map(asdict, files))})


def obtain_all(spec: FetchSpec, runtime: Runtime) -> list[Found]:
    """Download all files. One message then lists every one that failed."""
    files, failures = [], []
    for download in spec.plugin.declared().downloads():
        try:
            files.append(obtain(download, runtime, spec.checksums))
        except UserError as error:
            failures.append(str(error))
    if failures:
        raise UserError("\n\n".join(failures))
    return files


def obtain(download: Download, runtime: Runtime, accepted: Mapping[str, str]) -> Found:
    # What is there already needs no lock, so the folder may be read-only.
    if form := download.present(runtime.downloads):
        return _checked_in_place(form, runtime, accepted)
    target = runtime.downloads / download.path
    addresses = list(_addresses(download, runtime.mirrors))
    if not addresses:
        raise UserError(f"{target} is missing, and has no address.\n{_placing(download, runtime)}")
    work = target.parent / ".partial" / target.name
    try:
        work.parent.mkdir(parents=True, exist_ok=True)
        log.info("%s is missing; jobs take turns to fetch it", download.path)
        with FileLock(work.with_name(f"{work.name}.lock")):
            if form := download.present(runtime.downloads):
                return _checked_in_place(form, runtime, accepted)
            return _fetched(download, addresses, work, runtime, accepted)
    except OSError as error:
        raise UserError(
            f"Cannot download into {target.parent}: {error.strerror or error}. "
            f"Set `downloads` to a folder with room that you may write to.\n"
            f"{_placing(download, runtime)}"
        ) from None


def _addresses(
    download: Download, mirrors: Mapping[str, Sequence[str]]
) -> Iterator[tuple[Download, str]]:
    """The addresses to try: a source's mirrors if it has any, else the published ones."""
    for form in download.forms:
        source, _, name = form.path.partition("/")
        if source not in mirrors:
            yield from ((form, url) for url in form.urls)
        elif form is download or any(not url.endswith("/") for url in form.urls):  # No folders.
            names = [quote(name)]
            for url in form.urls:
                if ".zip#" in url:
                    archive, _, member = url.partition("#")
                    names.append(f"{posixpath.basename(archive)}#{member}")
            for mirror in mirrors[source]:
                yield from ((form, f"{mirror.rstrip('/')}/{each}") for each in names)


def _fetched(
    download: Download,
    addresses: Sequence[tuple[Download, str]],
    work: Path,
    runtime: Runtime,
    accepted: Mapping[str, str],
) -> Found:
    faults, hint = [], ""
    for form, url in addresses:
        target = runtime.downloads / form.path
        _refuse_to_replace(target)
        try:
            file, checksum, substitute = _from_address(
                form, url, work, accepted.get(form.path), _recorded(form, target)
            )
        except Fault as fault:
            faults.append(f"  {url}: {fault}")
            hint = _accepting(form, fault) or hint
            log.warning("%s: %s", url, fault)
            continue
        _refuse_to_replace(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, target)
        shutil.rmtree(work)
        if target.is_dir():
            return Found(form.path)
        # Partial files are private. Give it the folder's readers, who may be a whole lab.
        target.chmod(target.parent.stat().st_mode & 0o644 | 0o600)
        if not form.checksum and is_surely_whole(target, form):
            write_text(_record_of(target), f"{checksum.partition(':')[2]}  {target.name}\n")
        elif not form.checksum and form.path not in accepted and not url.startswith("hf:"):
            log.warning("%s has no checksum, and nothing shows yet that it is whole", form.path)
        return Found(form.path, target.stat().st_size, checksum, substitute)
    lines = [f"Could not download {download.path}.", *faults, _placing(download, runtime), hint]
    raise UserError("\n".join(filter(None, lines)))


def _from_address(
    form: Download, url: str, work: Path, accepted: str | None, recorded: str | None
) -> tuple[Path, str, bool]:
    if accepted and (kept := work / accepted.replace(":", "-")).is_file():
        return kept, *verify(kept, form, accepted)
    log.info("fetching %s", url)
    # Mirrors may differ in their bytes, so each continues only what it began.
    scratch = work / hashlib.sha256(url.encode()).hexdigest()[:16]
    file = transfer(url, scratch, form.size)
    if file.is_dir():
        return file, "", False
    try:
        return file, *verify(file, form, accepted, recorded)
    except Fault as fault:
        if isinstance(fault, WrongChecksum):  # Accepting it should not cost a second transfer.
            file.replace(work / fault.sha256.replace(":", "-"))
        file.unlink(missing_ok=True)
        raise


def _refuse_to_replace(target: Path) -> None:
    if target.is_symlink() or target.exists():
        what = "is a link to nothing" if not target.exists() else "is in the way"
        raise UserError(f"{target} {what}. Put the published file there, or remove it.")


def _checked_in_place(form: Download, runtime: Runtime, accepted: Mapping[str, str]) -> Found:
    file = runtime.downloads / form.path
    if file.is_dir():
        log.info("using the folder %s", file)
        return Found(form.path)
    log.info("checking %s", file)
    try:
        checksum, substitute = verify(file, form, accepted.get(form.path), _recorded(form, file))
    except Fault as fault:
        lines = [
            f"{file} cannot be used: {fault}.",
            "It was left as it is. Put the published file in its place"
            + (f", or move it away to have it fetched from {form.urls[0]}" if form.urls else "."),
            _accepting(form, fault),
        ]
        raise UserError("\n".join(filter(None, lines))) from None
    return Found(form.path, file.stat().st_size, checksum, substitute)


def _record_of(file: Path) -> Path:
    """The file that keeps a first download's checksum, where none is published."""
    return file.with_name(f"{file.name}.sha256")


def _recorded(form: Download, file: Path) -> str | None:
    if form.checksum or not _record_of(file).is_file():
        return None
    words = _record_of(file).read_text(encoding="utf-8", errors="replace").split()
    return f"sha256:{words[0].lower()}" if words else None


def _placing(download: Download, runtime: Runtime) -> str:
    places = " or ".join(str(runtime.downloads / form.path) for form in download.forms)
    return f"Place it by hand as {places}, and run the command again. {download.advice}".rstrip()


def _accepting(form: Download, fault: Fault) -> str:
    if not isinstance(fault, WrongChecksum):
        return ""
    entry = f"checksums: {{'{form.path}': '{fault.sha256}'}}"
    return f"To use that file all the same, add to config.local.yaml: {entry}"
