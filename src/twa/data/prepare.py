"""The prepare stage: a loader's dataset becomes a store."""

import logging
from dataclasses import replace

from twa.data.downloads.receipts import notes_on
from twa.data.store import Store, write_store
from twa.settings.specs import DataSpec, Site

log = logging.getLogger(__name__)


def run(spec: DataSpec, site: Site) -> None:
    loader, settings = spec.dataset.load()
    folder = site.results / spec.folder
    notes = notes_on(settings.downloads(), folder / "download/receipt.json", site)
    dataset = loader.read(settings, site)
    dataset = replace(
        dataset, notes=[*dataset.notes, *notes], published=dataset.published or settings.samples()
    )
    write_store(folder, settings.input_kind(), settings.domains(), dataset)
    store = Store(folder)
    log.info("%s samples in %d domains", f"{len(store.labels):,}", len(store.domains))
    for note in store.notes:
        log.warning(note)
