"""The work of one folder under results/."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from twa.settings.sections import Resources
from twa.settings.specs import Spec
from twa.system import layout


@dataclass(frozen=True)
class Job:
    """One folder's settings, input files and resources. Paths are relative to the results."""

    folder: str
    spec: Spec
    inputs: tuple[str, ...] = ()
    resources: Resources = Resources()  # noqa: RUF009 (it is immutable)

    @cached_property
    def upstream(self) -> list[str]:
        """The folders that make its inputs."""
        return list(dict.fromkeys(map(layout.folder_of, self.inputs)))

    @cached_property
    def frozen(self) -> dict[str, Any]:
        """The settings as plain values, as they go into settings.json."""
        return {"folder": self.folder, **self.spec.model_dump(mode="json")}

    @cached_property
    def digest(self) -> str:
        return digest_of(self.frozen)


def distinct(*paths: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(paths))


def digest_of(frozen: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(frozen, sort_keys=True).encode()).hexdigest()[:16]
