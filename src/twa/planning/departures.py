"""How a run's settings differ from the published ones, in words for a caption."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from twa.errors import UserError
from twa.layout import Result, Run
from twa.planning.frozen import differences
from twa.planning.project import Project
from twa.settings import resolve
from twa.settings.config import Config, load_config


def departures(project: Project, results: Iterable[Result]) -> list[str]:
    published = project.once("published", lambda: load_config(project.home / "workflow/paper.yaml"))
    found: dict[str, tuple[dict[str, None], dict[str, None]]] = {}
    foreign: dict[str, None] = {}
    for result in results:
        key = ("departures", result)
        changes = project.once(key, partial(_differences, project, published, result))
        if changes is None:
            split = result.run.split
            foreign[f"{split.model} on {split.dataset}"] = None
        for name, theirs, ours in changes or ():
            both = found.setdefault(name, ({}, {}))
            both[0][_spelled(ours)] = both[1][_spelled(theirs)] = None

    notes = [f"Not a set-up of the paper: {', '.join(foreign)}."] if foreign else []
    if found:
        listed = (f"{k} {' or '.join(a)} (paper: {' or '.join(b)})" for k, (a, b) in found.items())
        notes.append(f"Departs from the paper's settings: {'; '.join(listed)}.")
    return notes


def _differences(
    project: Project, published: Config, result: Result
) -> list[tuple[str, Any, Any]] | None:
    run = replace(result.run, split=replace(result.run.split, budget="paper"))
    ours = project.job(result.folder).frozen
    try:
        theirs = _published_settings(published, run, result.strategy, ours)
    except UserError:
        return None
    return list(differences(theirs, {section: ours[section] for section in theirs}))


def _published_settings(
    config: Config, run: Run, strategy: str, ours: dict[str, Any]
) -> dict[str, Any]:
    settings = resolve.settings_for(config, run.split, run.algorithm, strategy)
    algorithm = resolve.bare(run.algorithm)
    sections = {
        "dataset": resolve.plugin(config, "datasets", run.split.dataset),
        "model": resolve.plugin(config, "models", run.split.model, settings.model),
        "algorithm": resolve.plugin(config, "algorithms", algorithm, settings.algorithm),
        "strategy": resolve.plugin(config, "strategies", resolve.bare(strategy), settings.strategy),
        "training": settings.training,
        "recording": settings.recording,
        "selector": ours["selector"] and settings.selector,
        "experts": settings.experts.get(ours["strategy"]["options"].get("experts")),
    }
    return {name: section.model_dump(mode="json") for name, section in sections.items() if section}


def _spelled(value: Any) -> str:
    if value is None:
        return "unset"
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value)
