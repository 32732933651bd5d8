"""Copying a finished training that has the chosen settings, so that none is done twice.

For the seed 0 that is the search's winning trial. For another seed it may be the training of
another strategy, which chose the same trial.
"""

import logging
import shutil
from collections.abc import Mapping
from pathlib import Path

from twa.paper.staleness.lineage import lineage_of
from twa.settings.specs import RunSpec, Tunable
from twa.system import layout
from twa.system.files import read_json, replacing, write_json
from twa.system.runtime import Runtime

log = logging.getLogger(__name__)

Stamps = Mapping[str, str | None]


def copy_twin(spec: RunSpec, runtime: Runtime, inputs: Stamps) -> bool:
    """Copy a finished training with the same settings, and return whether there was one.

    `inputs` has the stamps of the folders that this run is made from.
    """
    run = spec.run
    folder = runtime.results / run.folder
    files = [layout.HISTORY, *(f"{name}.safetensors" for name in runtime.recordings)]
    others = folder.parents[1].glob(f"{layout.bare(run.algorithm)}+*/seed{run.seed}")
    for other in sorted(others):
        if _is_twin(other, spec, inputs) and all((other / name).exists() for name in files):
            _copy(other, folder, files)
            source = other.relative_to(runtime.results).as_posix()
            facts = read_json(other / layout.FACTS) | {"trial": spec.chosen, "copy_of": source}
            write_json(folder / layout.FACTS, facts)
            log.info("copied from %s, which has the chosen settings", source)
            return True
    return False


def _is_twin(folder: Path, spec: RunSpec, inputs: Stamps) -> bool:
    lineage = lineage_of(folder)
    if not lineage.settings or not (folder / layout.FACTS).exists():
        return False
    theirs, facts = read_json(folder / layout.SETTINGS), read_json(folder / layout.FACTS)
    if "trial" in facts:
        theirs |= theirs["candidates"][facts["trial"] - 1]
    ours = spec.model_dump(mode="json")
    return (
        "diverged" not in facts
        and all(theirs[key] == ours[key] for key in ("dataset", *Tunable.model_fields))
        and _agree(theirs["code"], ours["code"])
        and _agree(lineage.inputs, inputs)
    )


def _agree(first: Stamps, second: Stamps) -> bool:
    return all(first[key] == second[key] for key in first.keys() & second.keys())


def _copy(source: Path, folder: Path, files: list[str]) -> None:
    for earlier in folder.glob("*.safetensors"):  # Those of an earlier training.
        earlier.unlink()
    for name in files:
        with replacing(folder / name) as scratch:
            shutil.copyfile(source / name, scratch)
