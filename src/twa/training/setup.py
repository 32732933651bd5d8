"""The data, device and networks of one run, as every stage that uses torch needs them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from twa.algorithms.base import Algorithm, Task
from twa.data import encoding
from twa.data.batches import Encoder, Feed
from twa.data.sources import Sources
from twa.data.store import Store
from twa.devices import choose_kernels, claim_device
from twa.settings.specs import RunSpec, Site


class Setup:
    def __init__(self, spec: RunSpec, site: Site) -> None:
        self.spec, self.site = spec, site
        self.device = claim_device(site)
        if self.device.type == "cuda":
            choose_kernels(spec.training.deterministic)
        self.sources = Sources(
            site.results / spec.store, spec.sources, spec.training.validation, spec.run.seed
        )
        self._backbone, self._backbone_settings = spec.model.load()
        self.feed = self.feed_from(self.sources.store)
        self.task = Task(
            shape=self.feed.shape,
            times=tuple(self.sources.scaled(domain.time) for domain in self.sources.store.domains),
            sizes=tuple(len(rows) for rows in self.sources.training),
            training=spec.training,
            new_network=lambda shape: self._backbone.build(self._backbone_settings, shape, site),
        )

    def feed_from(self, store: Store) -> Feed:
        """Batches of any store, with this run's preprocessing and time scale."""
        return Feed(
            store,
            [self.sources.scaled(domain.time) for domain in store.domains],
            self.device,
            encoder=self._encoder,
            columns=self.columns,
            crop=self.spec.training.crop,
            flip=self.spec.training.flip,
        )

    @cached_property
    def columns(self) -> Sequence[encoding.Column]:
        """For a table's raw columns, their scaling and vocabularies, learnt from training rows."""
        store = self.sources.store
        if not (raw := store.shape.details.get("raw_columns")):
            return ()
        rows = np.concatenate(self.sources.training)
        return encoding.learn(raw, store.arrays(rows[:: 1 + len(rows) // 100_000]))

    @cached_property
    def _encoder(self) -> Encoder | None:
        if self.sources.store.shape.kind != "text":
            return None
        encoder: Encoder = self._backbone.encoder(self._backbone_settings, self.site)
        return encoder

    def new_algorithm(self) -> Algorithm:
        """The untrained algorithm. It seeds torch, so what follows is reproducible too."""
        torch.manual_seed(self.spec.run.seed)
        module, settings = self.spec.algorithm.load()
        algorithm: Algorithm = module.Trainer(settings, self.task)
        return algorithm.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
