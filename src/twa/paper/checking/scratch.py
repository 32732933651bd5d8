"""A temporary project on the easy task, whose jobs run in this process."""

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
    """A temporary results folder and its config: the user's, the easy task's, then `layers`."""

    home: Path
    results: Path
    layers: tuple[Path | Mapping[str, Any], ...] = ()

    def project(self) -> Project:
        return Project(self.home, EASY_TASK, *self.layers, {"results": str(self.results)})

    def with_overrides(self, *layers: Mapping[str, Any]) -> "Scratch":
        return replace(self, layers=(*self.layers, *layers))

    def in_subfolder(self, name: str) -> "Scratch":
        """A copy with an empty results folder of its own."""
        return replace(self, results=self.results / name)

    def build(self, *folders: str) -> None:
        """Run the jobs of these folders and of their inputs, unless they have results."""
        project = self.project()
        for folder in folders:
            _build(project, folder)

    def setup(self, run: layout.Run) -> Setup:
        """A run's setup, with its data and pretrained weights built and nothing trained."""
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
