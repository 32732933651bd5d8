"""A job's plan: its settings, frozen as Snakemake starts, so that it cannot see later edits.

The job removes its plan once it has finished.
"""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from twa.paper.jobs.base import BaseProject
from twa.paper.staleness.frozen import frozen_file
from twa.settings.base import Strict
from twa.settings.resolve import settings_for
from twa.settings.sections import Resources
from twa.settings.specs import RunSpec
from twa.system import layout
from twa.system.files import read_json, write_json
from twa.system.layout import RECORDINGS, Recorded


class Plan(Strict):
    """What a plan holds besides the settings. None of it changes a result."""

    inputs: tuple[str, ...] = ()
    resources: Resources = Resources()
    recordings: tuple[Recorded, ...] = RECORDINGS
    """The weights that a training keeps."""


def write_plan(project: BaseProject, folder: str, recordings: tuple[Recorded, ...]) -> None:
    job = project.job(folder)
    plan = Plan(inputs=job.inputs, resources=job.resources, recordings=recordings)
    content = frozen_file(job) | {"plan": plan.model_dump(mode="json")}
    write_json(project.results / folder / layout.PLANNED, content)


def read_plan(file: Path) -> Plan:
    """The plan in a file. The defaults stand in for a finished plan, and for a settings.json."""
    return Plan(**read_json(file).get("plan", {})) if file.exists() else Plan()


def plan_file(job: Any) -> Path | None:
    """The plan of a job of Snakemake's, if its rule has opted in with the parameter `plan`."""
    pattern = job.rule.params.get("plan")
    if isinstance(pattern, str) and pattern.endswith(f"/{layout.PLANNED}"):
        return Path(pattern.format(**job.wildcards_dict))
    return None


def kept_recordings(
    project: BaseProject, folder: str, wanted: Collection[str]
) -> tuple[Recorded, ...]:
    """The weights that a training keeps: those in the config, and those among the `wanted` files.

    A second training keeps what the first did, and a stopped one what it began with.
    """
    spec, place = project.job(folder).spec, project.results / folder
    if type(spec) is not RunSpec:
        return ()
    run = spec.run
    kept = {*project.config.record, *settings_for(project.config, run.split, run.algorithm).record}
    if (place / layout.CHECKPOINT).exists():
        kept.update(read_plan(place / layout.PLANNED).recordings)
    return tuple(
        name
        for name in RECORDINGS
        if name in kept
        or run.recording(name) in wanted
        or (project.results / run.recording(name)).exists()
    )
