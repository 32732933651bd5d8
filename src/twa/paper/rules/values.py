"""What the rules ask of a project: inputs, resources, groups, commands and messages."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import twa
from twa.errors import plain_errors
from twa.paper.jobs.catalogue import Medium, output_names, paper_outputs
from twa.paper.jobs.job import Job
from twa.paper.jobs.project import Project
from twa.paper.rules.groups import GROUP, group_of
from twa.paper.rules.plans import Plan, read_plan
from twa.paper.staleness.named_files import named_files
from twa.settings.sections import Resources
from twa.system import layout
from twa.system.imports import gc_paused

Wildcards = Mapping[str, str]
Patterns = str | Sequence[str]
InputFunction = Callable[[Wildcards], list[str]]


class RuleValues:
    """The values and input functions of the rules.

    A `folder` is the pattern of a job's folder, such as "results/data/{dataset}".
    """

    def __init__(self, workflow: Any, overrides: Mapping[str, Any]) -> None:
        # A cluster's job reads the rules twice more. It goes by its plan, and needs no torch.
        self._in_cluster_job = not workflow.is_main_process
        with (
            plain_errors(),
            gc_paused(),
        ):  # Checking the config imports every plug-in that it names.
            home = Path(workflow.basedir)
            self.project = Project(home, overrides, is_checked=self._in_cluster_job)
        self.config = self.project.config
        self._workflow = workflow

    def path(self, *parts: str) -> str:
        return self.project.results.joinpath(*parts).as_posix()

    def needed(self, folder: str, fitting: Patterns = (), besides: Patterns = ()) -> InputFunction:
        """The job's inputs that fit the patterns, or else all `besides` some.

        Its settings decide which there are, and their wildcards need not be the job's own.
        """

        def paths(wildcards: Wildcards) -> list[str]:
            inputs = map(self.path, self._plan(folder, wildcards).inputs)
            if fitting:
                return [path for path in inputs if _fits(path, fitting)]
            return [path for path in inputs if not _fits(path, besides)]

        return paths

    def named_files(self, folder: str) -> InputFunction:
        """The user's own files and folders that a dataset plug-in's settings name."""

        def paths(wildcards: Wildcards) -> list[str]:
            if self._in_cluster_job:
                return []
            named = named_files(self._job(folder, wildcards).spec, self.project.results)
            return [path for path in named if "{" not in path]  # It would be read as a wildcard.

        return paths

    def described(self, medium: Medium) -> str:
        """An expression for the names in workflow/. Others are free for users' rules."""
        return "|".join(map(re.escape, output_names(self.project, medium))) or "(?!)"

    def command(self, wildcards: Wildcards) -> str:
        config = self.config
        words = ["python", "-P", "-m", "twa", "stage", f"--downloads={config.downloads}"]
        words += [f"--device={config.device}", f"--checkpoint-minutes={config.checkpoint_minutes}"]
        for source, addresses in config.mirrors.items():
            words += [f"--mirror={source}={address}" for address in addresses]
        return shlex.join(words)

    def threads(self, folder: str) -> Callable[[Wildcards], int]:
        return lambda wildcards: self._plan(folder, wildcards).resources.threads

    def resources(self, folder: str) -> dict[str, Any]:
        """A function for each of Snakemake's resources. Each retry asks for more."""

        def asked(name: str) -> Callable[[Wildcards, int], Any]:
            def value(wildcards: Wildcards, attempt: int) -> Any:
                resources = self._plan(folder, wildcards).resources
                return getattr(self.config.slurm.request(resources, attempt), name)

            return value

        # What the site does not name is left to the profile's default resources.
        named = vars(self.config.slurm.request(Resources()))
        return {name: asked(name) for name, value in named.items() if value}

    def group(self, folder: str) -> Callable[[Wildcards], str | None]:
        def name(wildcards: Wildcards) -> str | None:
            if not self._is_grouping():
                return None
            group = group_of(self._job(folder, wildcards))
            self._workflow.parent_groupids[group] = GROUP  # Whose `group-components` apply.
            self._workflow.register_resource("slot", 1)
            return group

        return name

    def slot(self, wildcards: Wildcards) -> int | None:
        return 1 if self._is_grouping() else None

    def paper_files(self, medium: Medium) -> InputFunction:
        """What `snakemake tables` or `snakemake figures` stands for at the configured budget."""
        budget = self.config.budget
        folder = f"{layout.prefix_of(budget)}{medium}"
        suffix = "tex" if medium == "tables" else "pdf"

        def paths(wildcards: Wildcards) -> list[str]:
            with plain_errors():
                names = paper_outputs(self.project, medium, budget)
            return [self.path(folder, f"{name}.{suffix}") for name in names]

        return paths

    def _is_grouping(self) -> bool:
        """Whether the profile asks for groups. Inside a cluster's job, members run one by one."""
        components = self._workflow.group_settings.group_components
        return GROUP in components and not self._in_cluster_job

    def _job(self, folder: str, wildcards: Wildcards) -> Job:
        place = Path(folder.format(**dict(wildcards.items())))
        with plain_errors():
            return self.project.job(place.relative_to(self.project.results).as_posix())

    def _plan(self, folder: str, wildcards: Wildcards) -> Job | Plan:
        if self._in_cluster_job:
            return read_plan(Path(folder.format(**dict(wildcards.items())), layout.PLANNED))
        return self._job(folder, wildcards)


def _fits(path: str, patterns: Patterns) -> bool:
    listed = [patterns] if isinstance(patterns, str) else patterns
    return any(layout.match(pattern, path) is not None for pattern in listed)


def use_this_python() -> None:
    """Make jobs use the Python and the twa that run Snakemake, activated or not."""
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    if (source := Path(twa.__file__).parents[1]).name == "src":
        folders = [str(source), os.getenv("PYTHONPATH")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
