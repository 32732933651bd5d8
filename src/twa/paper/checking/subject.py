"""The plug-in under test, and the dataset, model, algorithm and strategies to run it with."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from twa.errors import UserError, suggest
from twa.paper.checking.scratch import Scratch
from twa.settings import base, resolve
from twa.settings.base import Kind, Needs
from twa.settings.config import Config
from twa.settings.plugins import PACKAGES, Family, settings_class
from twa.system.layout import Result, Run, Split

_SETTINGS_BASES: dict[Family, type] = {
    "algorithms": base.AlgorithmSettings,
    "datasets": base.DatasetSettings,
    "models": base.ModelSettings,
    "strategies": base.StrategySettings,
}
_SOURCES, _TARGET = 4, "5"
_NEEDS_OF_TWA = Needs(recordings=("snapshots",), selector=True)


@dataclass(frozen=True)
class Subject:
    """A plug-in under test, with the run and the strategies that exercise it."""

    family: Family
    name: str
    run: Run
    strategies: tuple[str, ...]
    scratch: Scratch

    @property
    def folders(self) -> list[str]:
        return [Result(self.run, strategy).folder for strategy in self.strategies]


def find_subjects(name: str, scratch: Scratch, inputs: Kind | None = None) -> list[Subject]:
    """A subject for each family that has this name in the config, or one for a .py file."""
    if name.endswith(".py"):
        file, name = name, re.sub(r"[^\w-]", "-", Path(name).stem, flags=re.ASCII) + "-file"
        scratch = scratch.with_overrides({_family_of(file): {name: {"module": file}}})
    config = scratch.project().config
    families = [family for family in PACKAGES if name in config.names(family)]
    if not families:
        known = [each for family in PACKAGES for each in config.names(family)]
        hint = suggest(name, [each for each in known if not each.startswith("check-")])
        raise UserError(f"No algorithm, model, dataset or strategy is called '{name}'. {hint}")
    kinds = (inputs,) if inputs else get_args(Kind)
    return [_SUBJECT_MAKERS[family](name, config, scratch, kinds) for family in families]


def _family_of(file: str) -> Family:
    for family, kind in _SETTINGS_BASES.items():
        if issubclass(settings_class(file), kind):
            return family
    names = ", ".join(kind.__name__ for kind in _SETTINGS_BASES.values())
    raise UserError(f"The class Settings of {file} must inherit from one of {names}.")


def _algorithm(name: str, config: Config, scratch: Scratch, kinds: tuple[Kind, ...]) -> Subject:
    settings = resolve.plugin(config, "algorithms", name).declared()
    tasks = [(kind, f"check-{kind}") for kind in kinds]
    if "images" in kinds:
        tasks.append(("images", "check-pretrained"))
    for kind, model in tasks:
        backbone = resolve.plugin(config, "models", model).declared()
        if not (reason := settings.refuses_task(kind, _SOURCES, backbone)):
            strategies = ("last",) if settings.refuses_strategy(_NEEDS_OF_TWA) else ("last", "twa")
            run = _run(f"check-{kind}", model, name)
            return Subject("algorithms", name, run, strategies, scratch)
    raise UserError(f"{name} cannot be checked, since it refuses the easy task: {reason}.")


def _model(name: str, config: Config, scratch: Scratch, kinds: tuple[Kind, ...]) -> Subject:
    settings = resolve.plugin(config, "models", name).declared()
    kind = next((kind for kind in kinds if kind in settings.reads), None)
    if not kind:
        raise UserError(f"The model {name} reads {' or '.join(settings.reads)}, not {kinds[0]}.")
    if settings.is_pretrained():  # The easy task's own rate would undo the pretraining.
        scratch = scratch.with_overrides({"recipes": {"check-gently": {"training": {"lr": 1e-4}}}})
    dataset = "check-photos" if kind == "images" else f"check-{kind}"
    return Subject("models", name, _run(dataset, name), ("last", "twa"), scratch)


def _strategy(name: str, config: Config, scratch: Scratch, kinds: tuple[Kind, ...]) -> Subject:
    easy_task = f"check-{kinds[0]}"
    return Subject("strategies", name, _run(easy_task, easy_task), (name,), scratch)


def _dataset(name: str, config: Config, scratch: Scratch, kinds: tuple[Kind, ...]) -> Subject:
    settings = resolve.plugin(config, "datasets", name).declared()
    model, last = f"check-{settings.input_kind()}", list(settings.domains())[-1]
    return Subject("datasets", name, _run(name, model, target=last), ("last",), scratch)


def _run(dataset: str, model: str, algorithm: str = "erm", target: str = _TARGET) -> Run:
    return Run(Split("paper", dataset, model, target), algorithm, 0)


_SUBJECT_MAKERS = {
    "algorithms": _algorithm,
    "datasets": _dataset,
    "models": _model,
    "strategies": _strategy,
}
