"""The prepare stage: a loader's dataset becomes a store."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from twa.data.store import Store, write_store
from twa.errors import UserError
from twa.settings.base import Download
from twa.settings.specs import DataSpec
from twa.system.files import read_json
from twa.system.generators import seed_python_and_numpy
from twa.system.layout import DOWNLOAD, RECEIPT
from twa.system.runtime import Runtime

log = logging.getLogger(__name__)


def run(spec: DataSpec, runtime: Runtime) -> None:
    loader, settings = spec.dataset.load()
    folder = runtime.results / spec.folder
    receipt = runtime.results / DOWNLOAD.format(dataset=spec.name) / RECEIPT
    notes = notes_on(settings.downloads(), receipt, runtime)
    seed_python_and_numpy(0)
    dataset = loader.read(settings, runtime)
    dataset = replace(
        dataset, notes=[*dataset.notes, *notes], published=dataset.published or settings.samples()
    )
    write_store(folder, settings.input_kind(), settings.domains(), dataset)
    store = Store(folder)
    log.info("%s samples in %d domains", f"{len(store.labels):,}", len(store.domains))
    for note in store.notes:
        log.warning(note)


def notes_on(downloads: Sequence[Download], receipt: Path, runtime: Runtime) -> list[str]:
    """What captions must say of the raw files. Refuses files that the receipt is not about."""
    if not downloads:
        return []
    entries = read_json(receipt)["files"]
    sizes = {runtime.downloads / entry["path"]: entry["size"] for entry in entries}
    for download in downloads:
        file = runtime.downloads / (download.present(runtime.downloads) or download).path
        size = file.stat().st_size if file.is_file() else None
        if not file.exists() or sizes.get(file, -1) != size:
            receipt.unlink()  # This makes the next run fetch or check the file.
            raise UserError(
                f"{file} has gone or changed since it was checked. Run the same command again."
            )
    substitutes = sum(entry["substitute"] for entry in entries)
    if not substitutes:
        return []
    return [f"Not the published data: {substitutes} of {len(entries)} raw files were replaced."]
