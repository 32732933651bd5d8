"""Frozen settings: writing them, and telling when they are stale."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from twa.errors import UserError
from twa.paper.jobs.base import BaseProject
from twa.paper.jobs.job import Job, digest_of
from twa.paper.staleness.lineage import lineage_of
from twa.system import layout
from twa.system.files import read_json, write_json
from twa.system.layout import LINEAGE, SETTINGS


def frozen_file(job: Job) -> dict[str, Any]:
    """What `freeze` writes, and `read_frozen` takes apart again."""
    return {**job.frozen, "made_from": job.upstream}


def freeze(project: BaseProject, folder: str) -> Path:
    file = project.results / folder / SETTINGS
    write_json(file, frozen_file(project.job(folder)))
    return file


def read_frozen(file: Path) -> tuple[dict[str, Any], list[str]]:
    """A job's settings, and the folders that make its inputs."""
    frozen = read_json(file)
    frozen.pop("plan", None)
    return frozen, frozen.pop("made_from", [])


def frozen_folders(project: BaseProject, under: Path, name: str = SETTINGS) -> list[str]:
    """The folders that hold a file of this name, at or below a path in the results folder."""
    files = (project.results / under).rglob(name)
    return sorted(file.parent.relative_to(project.results).as_posix() for file in files)


def changes_since_frozen(project: BaseProject, folder: str) -> list[str]:
    """How the config and code now differ from what the folder was built with, if it was."""
    file = project.results / folder / SETTINGS
    if not file.exists():
        return []
    try:
        before, _ = read_frozen(file)
    except UserError as error:
        return [str(error)]
    return [_in_words(*change) for change in differences(before, project.job(folder).frozen)]


def _in_words(key: str, old: Any, new: Any) -> str:
    if key.startswith("code."):
        return f"the code of {key.removeprefix('code.')} changed"
    if key.startswith("versions."):
        return f"{key.removeprefix('versions.')} changed"
    values = f" from {old} to {new}"
    return f"{key} changed{values if len(values) < 100 else ''}"


def is_stale(project: BaseProject, folder: str) -> bool:
    """Whether a folder has files from other settings or code, or from an unfinished job."""
    place = project.results / folder
    if not any((project.results / file).exists() for file in layout.outputs_of(folder)):
        return False
    if not (place / SETTINGS).exists():
        # Up to format 3, a mixture had no record of its own. `twa keep` writes one.
        return bool(layout.match(layout.FIT, folder))
    return lineage_of(place).settings != project.job(folder).digest


def has_finished(project: BaseProject, folder: str) -> bool:
    """Whether a folder's job ran to the end, be its settings the present ones or not."""
    place = project.results / folder
    try:
        frozen, _ = read_frozen(place / SETTINGS)
        if not (project.results / layout.result_of(folder)).exists():
            return False
    except UserError:
        return False
    # Version 0.1 wrote no lineage, and left no result behind a job that did not finish.
    return not (place / LINEAGE).exists() or lineage_of(place).settings == digest_of(frozen)


def differences(old: Any, new: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each dotted key at which two nested mappings differ, with both values."""
    if old == new:
        return
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for name in {**old, **new}:
            # A plug-in's options are named as in the config: model.depth, not model.options.depth.
            inner = key if name == "options" else f"{key}.{name}".lstrip(".")
            yield from differences(old.get(name), new.get(name), inner)
    else:
        yield key, old, new
