"""A results folder to throw away, whose jobs run in this process."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from twa.paper.jobs.project import Project
from twa.paper.rules.running import run_stage
from twa.paper.staleness.frozen import freeze
from twa.settings.sections import Resources
from twa.settings.specs import RunSpec
from twa.system import layout
from twa.system.runtime import Runtime
from twa.training.setup import Setup

EASY_TASK = Path(__file__).with_name("easy.yaml")


@dataclass(frozen=True)
class Scratch:
    """Its `layers` of config go over the easy task's, which goes over the user's."""

    home: Path
    results: Path
    layers: tuple[Path | Mapping[str, Any], ...] = ()

    def project(self) -> Project:
        return Project(self.home, EASY_TASK, *self.layers, {"results": str(self.results)})

    def under(self, *layers: Mapping[str, Any]) -> "Scratch":
        return replace(self, layers=(*self.layers, *layers))

    def inside(self, name: str) -> "Scratch":
        """Another, which shares no result with this one."""
        return replace(self, results=self.results / name)

    def build(self, *folders: str) -> None:
        project = self.project()
        for folder in folders:
            _build(project, folder)

    def setup(self, run: layout.Run) -> Setup:
        """With the data and any pretrained weights in place, and nothing trained."""
        project = self.project()
        job = project.job(run.folder)
        for folder in job.upstream:
            _build(project, folder)
        assert isinstance(job.spec, RunSpec)
        return Setup(job.spec, _runtime(project))


def _build(project: Project, folder: str) -> None:
    if (project.results / layout.result_of(folder)).exists():
        return
    for earlier in project.job(folder).upstream:
        _build(project, earlier)
    run_stage(freeze(project, folder), _runtime(project))


def _runtime(project: Project) -> Runtime:
    return project.runtime(Resources(gpus=1), cores=1)
