"""What a finished training and its experts left, by name: in memory, or read when asked for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from twa.system import layout, tensors
from twa.system.files import read_json

Recordings = Mapping[str, Any]
"""What `train` returns, and `fine_tune` too if there are experts."""


class RecordingsOnDisk(dict[str, Any]):
    def __init__(self, results: Path, run: layout.Run, experts: str | None = None) -> None:
        files = {name: run.recording(name) for name in layout.RECORDINGS} | {
            "facts": f"{run.folder}/{layout.FACTS}",
            "experts": f"{run.experts_folder(experts or '')}/{layout.EXPERT_WEIGHTS}",
            "experts_facts": f"{run.experts_folder(experts or '')}/{layout.FACTS}",
        }
        self._files = {name: results / file for name, file in files.items()}

    def __missing__(self, name: str) -> Any:
        file = self._files[name]
        return self.setdefault(name, (read_json if file.suffix == ".json" else tensors.load)(file))
