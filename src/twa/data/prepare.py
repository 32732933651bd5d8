"""The prepare stage: a loader's dataset becomes a store."""

import logging

from twa.data.store import Store, write_store
from twa.settings.specs import DataSpec, Site

log = logging.getLogger(__name__)


def run(spec: DataSpec, site: Site) -> None:
    loader, settings = spec.dataset.load()
    folder = site.results / spec.folder
    write_store(folder, settings.input_kind(), settings.domains(), loader.read(settings, site))
    store = Store(folder)
    log.info("%s samples in %d domains", f"{len(store.labels):,}", len(store.domains))
    for note in store.notes:
        log.warning(note)
