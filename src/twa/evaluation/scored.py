"""The samples that a finished training is scored on. Only analysis opens the targets."""

from collections.abc import Iterator

from twa.data.store import Domain, Rows, Store
from twa.errors import UserError
from twa.strategies.base import TrainedRun


class Scored:
    def __init__(self, trained: TrainedRun) -> None:
        spec, self._sources = trained.spec, trained.setup.sources
        self.store = Store(trained.setup.data, spec.sources + spec.scored_targets)
        if trained.facts["data"] != self.store.fingerprint:
            raise UserError(f"{spec.run.folder} was trained on other data. Train it again.")
        self.batch_loader = trained.setup.batch_loader_for(self.store)

    def __iter__(self) -> Iterator[tuple[Domain, bool, Rows]]:
        """Each domain, whether it is a target, and its rows: for a source, the held-out ones."""
        for index, domain in enumerate(self.store.domains):
            is_target = index >= len(self._sources)
            rows = self.store.rows(index) if is_target else self._sources.validation[index]
            if len(rows):
                yield domain, is_target, rows
