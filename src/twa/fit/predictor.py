"""A finished training as a model of stored rows, before it is saved or without being saved."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from twa.averaging.model import TimeAveragedModel
from twa.data.store import Store
from twa.fit.columns.inputs import Unstored
from twa.fit.joining import columns_of, stored_rows
from twa.fit.model import FittedModel
from twa.fit.reading.description import Roles
from twa.fit.reading.table import Floats, Indices, drawn_positions
from twa.fit.report import columns
from twa.fit.report.drift import Values
from twa.fit.report.labelled import Labelled, sought_class
from twa.fit.trees.committee import Committee
from twa.fit.trees.features import Rows
from twa.strategies.base import Mixture, TrainedRun

_ROWS_IN_A_BATCH = {"features": 4096, "text": 128, "images": 64}
_MOST_ROWS = {"features": 250_000, "text": 50_000, "images": 5_000}
_MOST_OUTPUTS, _MOST_CELLS = 4_000_000, 4_000_000


@dataclass(frozen=True)
class Predictor:
    trained: TrainedRun
    mixture: Mixture
    committee: Committee | None
    store: Store
    """It may go on past the training's sources."""
    unstored: Unstored

    @property
    def past(self) -> Indices:
        return np.arange(len(self.trained.setup.sources.store.labels))

    def sample(self, rows: Indices, most: int = 10**9) -> Indices:
        """At most as many as can be predicted in seconds."""
        shape = self.store.shape
        most = min(most, _MOST_ROWS[shape.kind], _MOST_OUTPUTS // shape.classes)
        return rows[drawn_positions(len(rows), most)]

    def labelled(self, rows: Indices) -> Labelled:
        store = self.store
        weights = np.ones(len(rows)) if store.weights is None else store.weights[rows]
        return Labelled(
            self.unstored.instants[rows], store.labels[rows], weights, store.classes, self._sought
        )

    def inputs(self, rows: Indices, roles: Roles) -> dict[str, Values]:
        """Of a sample of the rows, for measuring drift."""
        if roles.image:
            return {}
        rows = self.sample(rows, min(20_000, _MOST_CELLS // int(np.prod(self.store.shape.sample))))
        if roles.text:
            return columns.of_texts(roles.text, self.store.texts(rows))
        return columns.of_columns(columns_of(self.trained), self.cells(rows))

    def cells(self, rows: Indices) -> Rows:
        return stored_rows(self.store, self.unstored, rows)

    def outputs(self, rows: Indices, cells: Rows | None = None) -> Floats:
        """Each row's probabilities or number. `cells` take the place of a table's own."""
        network = self.network(rows, cells)
        if self.committee:
            network = self.committee(network, cells or self.cells(rows))
        return normalised(network) if self.store.classes else network

    def outputs_of(self, model: FittedModel, rows: Indices) -> Floats:
        """Those of a whole model that was fitted on the same store."""
        if self.store.shape.kind == "text":
            samples = np.array(self.store.texts(rows), object)
        else:
            samples = self.store.arrays(rows)
        words = {name: texts[rows] for name, texts in self.unstored.words.items()}
        return model.run(Rows(samples, self.unstored.instants[rows], words))

    @torch.no_grad()
    def network(self, rows: Indices, cells: Rows | None = None) -> Floats:
        setup, outputs = self.trained.setup, []
        batch_loader = setup.batch_loader_for(self.store)
        count = -(-len(rows) // _ROWS_IN_A_BATCH[self.store.shape.kind])
        for part in np.array_split(np.arange(len(rows)), count):
            batch = batch_loader.batch(rows[part])
            if cells:
                batch = replace(batch, x=setup.preprocessing(cells.raw[part]).to(setup.device))
            outputs.append(setup.objective.for_users(self._model(batch.x, batch.t)).cpu())
        return torch.cat(outputs).double().numpy()

    @cached_property
    def _model(self) -> TimeAveragedModel:
        return self.trained.averaged(self.mixture)

    @cached_property
    def _sought(self) -> int | None:
        return sought_class(self.store.classes, self.store.labels)


def normalised(probabilities: Floats) -> Floats:
    """A network's sum to 1 only in single precision."""
    return probabilities / probabilities.sum(axis=1, keepdims=True)
