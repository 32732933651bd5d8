"""The place and the machine of a job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from twa.system.layout import RECORDINGS, Recorded


@dataclass(frozen=True)
class Runtime:
    """Where and on what a job runs. None of this is meant to change a result."""

    results: Path
    downloads: Path = Path("downloads")
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int = 1
    checkpoint_minutes: float = 10.0
    mirrors: Mapping[str, Sequence[str]] = field(default_factory=dict)
    recordings: tuple[Recorded, ...] = RECORDINGS
    """Those that a training keeps."""
    in_process: bool = False
    """Whether it runs in a user's process, whose random state and settings must not change."""
