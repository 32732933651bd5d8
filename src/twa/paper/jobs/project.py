"""A working folder and its config, which together say what each path should hold."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from twa.paper.jobs.base import BaseProject
from twa.paper.jobs.job import Job
from twa.paper.jobs.kinds import KINDS
from twa.settings.config import load_config, merged_config
from twa.settings.sections import Resources
from twa.system import layout
from twa.system.runtime import Runtime


class Project(BaseProject):
    """A config, and the job for each folder under its results.

    `home` holds config.yaml and workflow/. `overrides` are files or mappings, last wins.

    If another process has checked the config, `is_checked` spares this one the import of torch.
    """

    def __init__(
        self,
        home: Path,
        *overrides: Path | Mapping[str, Any],
        working: Path = Path(),
        is_checked: bool = False,
    ) -> None:
        files = [home / "config.yaml"]
        if (local := working / "config.local.yaml").exists():
            files.append(local)
        load = merged_config if is_checked else load_config
        config = load(*files, *overrides)
        super().__init__(home, config, working / config.results)
        self._working = working

    def job(self, folder: str) -> Job:
        return self.once(("job", folder), lambda: self._plan(folder))

    def _plan(self, folder: str) -> Job:
        pattern, wildcards = layout.kind_of(folder)
        kind = KINDS[pattern]
        return kind.plan(self, wildcards, self.code_hashes(kind.module))

    def runtime(self, resources: Resources, cores: int) -> Runtime:
        """The runtime of a job that runs in this process."""
        config = self.config
        return Runtime(
            self.results,
            self._working / config.downloads,
            config.device if resources.gpus else "cpu",
            min(resources.threads, cores),
            config.checkpoint_minutes,
            config.mirrors,
        )
