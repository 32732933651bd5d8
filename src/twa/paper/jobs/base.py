"""What planning one job may ask of a project, including the jobs before it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from twa.paper.jobs.job import Job
from twa.settings import resolve
from twa.settings.code import code_hash
from twa.settings.config import Config

T = TypeVar("T")


class BaseProject(ABC):
    def __init__(self, home: Path, config: Config, results: Path) -> None:
        self.home = home
        self.config = config
        self.results = results
        self._remembered: dict[Hashable, Any] = {}

    @abstractmethod
    def job(self, folder: str) -> Job:
        """The job that makes a folder, which is named relative to the results folder."""

    def code_hashes(self, *modules: str) -> dict[str, str]:
        return {name: self.once(("code", name), partial(code_hash, name)) for name in modules}

    def domains(self, dataset: str) -> list[str]:
        """The names of a dataset's domains, in order."""

        def declared() -> list[str]:
            return list(resolve.plugin(self.config, "datasets", dataset).declared().domains())

        return self.once(("domains", dataset), declared)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Remember a value: the paper has thousands of jobs, and most share their settings."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        value: T = self._remembered[key]
        return value
