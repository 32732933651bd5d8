"""The experts stage: the trained model, fine-tuned on each source alone (appendix C.1)."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from torch import Tensor, nn

from twa import tensors
from twa.algorithms.base import Algorithm, Phase, Task
from twa.averaging.dense import DenseMean
from twa.averaging.weights import Weights, restore
from twa.files import write_json
from twa.provenance import stage_record
from twa.settings.sections import Experts
from twa.settings.specs import ExpertsSpec, Site
from twa.training.checkpoint import Checkpoint
from twa.training.loop import Loop
from twa.training.setup import Setup


class FineTuning(Algorithm):
    """A phase for each source, each from the same weights, with BatchNorm's statistics frozen."""

    def __init__(
        self, settings: Experts, task: Task, model: nn.Module, base: Weights, names: Sequence[str]
    ) -> None:
        changes = {"frozen_batchnorm": True, "lr_decay": 1.0}
        super().__init__(settings, replace(task, training=task.training.model_copy(update=changes)))
        self.model, self._base, self._names = model, base, names

    def phases(self) -> list[Phase]:
        whole = self.task.phase("one-domain")
        lr = whole.lr * (self.settings.lr_factor or 1 / len(whole.domains))
        return [
            replace(whole, name=self._names[d], steps=self.settings.steps, domains=(d,), lr=lr)
            for d in whole.domains[-(self.settings.newest or 0) :]
        ]

    def begin(self, phase: Phase) -> None:
        restore(self.model, self._base)


class Collector:
    """Keeps each phase's last weights, or their mean over its last steps."""

    def __init__(self, model: nn.Module, settings: Experts) -> None:
        self.experts: dict[str, Weights] = {}
        self._mean = DenseMean(model)
        self._averaged_steps = max(1, round(settings.averaged * settings.steps))

    def after_step(self, done: int, phase: Phase, loss: Tensor) -> None:
        left = -done % phase.steps
        if left < self._averaged_steps:
            self._mean.add()
        if left == 0:
            self.experts[phase.name] = self._mean.take()

    def status(self) -> str:
        return f"{len(self.experts)} experts done"

    def state_dict(self) -> dict[str, Any]:
        return {"experts": self.experts, "mean": self._mean.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.experts = state["experts"]
        self._mean.load_state_dict(state["mean"])


def run(spec: ExpertsSpec, site: Site) -> None:
    setup = Setup(spec, site)
    folder = site.results / spec.run.experts_folder(spec.name)
    base_file = site.results / spec.run.recording("last")
    names = [domain.name for domain in setup.sources.store.domains]
    model = setup.new_algorithm().model
    tuning = FineTuning(spec.experts, setup.task, model, tensors.load(base_file), names)
    collector = Collector(model, spec.experts)
    checkpoint = Checkpoint(folder, setup, origin=str(zlib.crc32(base_file.read_bytes())))
    seconds = Loop(tuning, collector, setup, checkpoint).run()

    tensors.save(folder / "experts.safetensors", collector.experts)
    write_json(folder / "training.json", stage_record(setup.device, seconds))
    checkpoint.discard()
