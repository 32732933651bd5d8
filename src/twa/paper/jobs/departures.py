"""How a run's settings differ from the published ones, in words for a caption."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from twa.paper.jobs.base import BaseProject
from twa.paper.staleness.frozen import differences
from twa.settings import resolve
from twa.settings.config import Config, load_config
from twa.settings.specs import RunSpec
from twa.settings.yaml_files import read_yaml
from twa.system.layout import Result, Run, bare

Departure = tuple[str, Any, Any]
"""A setting's name, its published value, and ours."""
_PAPER = "workflow/paper.yaml"


def departures(project: BaseProject, results: Iterable[Result]) -> list[str]:
    published = project.once("published", lambda: load_config(project.home / _PAPER))
    return _notes(project, results, published, "the paper")


def protocol_departures(project: BaseProject, results: Sequence[Result]) -> list[str]:
    """A caption's notes on departures from the file in workflow/protocols that lists a model."""
    notes = []
    for file in sorted(project.home.glob("workflow/protocols/*.yaml")):
        listed = project.once(("protocol", file), partial(read_yaml, file))
        if own := [each for each in results if each.run.split.model in listed.get("models", ())]:
            published = project.once(("published", file), partial(_protocol, project, listed))
            notes += _notes(project, own, published, file.stem)
    return notes


def _protocol(project: BaseProject, listed: dict[str, Any]) -> Config:
    """A protocol's config: its own datasets, and the paper's settings where it is silent."""
    config = load_config(project.home / _PAPER, listed)
    datasets = {name: config.datasets[name] for name in listed.get("datasets", ())}
    return config.model_copy(update={"datasets": datasets})


def _notes(
    project: BaseProject, results: Iterable[Result], published: Config, source: str
) -> list[str]:
    unpublished: list[str] = []
    their_values: dict[str, dict[str, list[str]]] = {}  # By the setting's name, then by our value.
    for result in results:
        if part := _unpublished_part(published, result):
            unpublished.append(part)
            continue
        compare = partial(_departures_of, project, published, result)
        for name, theirs, ours in project.once(("departures", source, result), compare):
            by_our_value = their_values.setdefault(name, {})
            by_our_value.setdefault(_spelled(ours), []).append(_spelled(theirs))

    notes = []
    if unpublished:
        notes.append(f"Not a set-up of {source}: {', '.join(dict.fromkeys(unpublished))}.")
    listed = [
        f"{name} {ours} ({source.removeprefix('the ')}: {' or '.join(dict.fromkeys(theirs))})"
        for name, by_our_value in their_values.items()
        for ours, theirs in by_our_value.items()
    ]
    if listed:
        notes.append(f"Departs from {source}'s settings: {'; '.join(listed)}.")
    return notes


def _unpublished_part(published: Config, result: Result) -> str | None:
    """The part of a result's path that has no published settings, if there is one."""
    split = result.run.split
    if split.dataset not in published.datasets or split.model not in published.models:
        return f"{split.model} on {split.dataset}"
    for name, known in (
        (result.run.algorithm, published.names("algorithms")),
        (result.strategy, published.names("strategies")),
    ):
        bare, *variants = name.split("+")
        if bare not in known or set(variants) - published.variants.keys():
            return name
    return None


def _departures_of(project: BaseProject, published: Config, result: Result) -> list[Departure]:
    run = replace(result.run, split=replace(result.run.split, budget="paper"))
    job = project.job(result.folder)
    assert isinstance(job.spec, RunSpec)
    theirs = _published_settings(published, run, result.strategy, job.frozen)
    found = list(differences(theirs, {section: job.frozen[section] for section in theirs}))
    # An algorithm's own settings mean little without its name, as a table has many algorithms.
    algorithm = f"{bare(run.algorithm)}."
    found = [(name.replace("algorithm.", algorithm, 1), old, new) for name, old, new in found]
    for file in job.spec.model.declared().downloads():
        if file.checksum and project.config.checksums.get(file.path) not in (None, file.checksum):
            found.append((file.path, "the published file", "replaced"))
    return found


def _published_settings(
    config: Config, run: Run, strategy: str, ours: dict[str, Any]
) -> dict[str, Any]:
    settings = resolve.settings_for(config, run.split, run.algorithm, strategy)
    sections = {
        "dataset": resolve.plugin(config, "datasets", run.split.dataset),
        "model": resolve.plugin(config, "models", run.split.model, settings.model),
        "algorithm": resolve.plugin(config, "algorithms", run.algorithm, settings.algorithm),
        "strategy": resolve.plugin(config, "strategies", strategy, settings.strategy),
        "training": settings.training,
        "recording": settings.recording,
        "selector": settings.selector if ours["selector"] else None,
        "experts": settings.experts.get(ours["strategy"]["options"].get("experts")),
    }
    return {name: section.model_dump(mode="json") for name, section in sections.items() if section}


def _spelled(value: Any) -> str:
    if value is None:
        return "unset"
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value)
