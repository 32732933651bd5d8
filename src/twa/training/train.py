"""The train stage: one pass, with its recordings."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from twa.averaging.weights import snapshot
from twa.errors import Diverged
from twa.scores.objectives import Regression
from twa.settings.specs import RunSpec
from twa.system import layout, tensors
from twa.system.files import write_json
from twa.system.history import HistoryFile
from twa.system.provenance import stage_record
from twa.system.runtime import Runtime
from twa.training.checkpoint import Checkpoint
from twa.training.loop import Loop
from twa.training.recorder import Recorder
from twa.training.setup import Setup


def train(
    setup: Setup, checkpoint: Checkpoint | None = None, history: HistoryFile | None = None
) -> dict[str, Any]:
    """Each recording by its name, with the `history` of validations and plain `facts`."""
    algorithm = setup.new_algorithm()
    algorithm.prepare(setup.sources, setup.batch_loader)
    recorder = Recorder(algorithm, setup, history)
    loop = Loop(algorithm, recorder, setup, checkpoint)
    try:
        seconds = loop.run()
        recordings, facts = recorder.finish()
    except Diverged as error:
        if not setup.spec.may_diverge:
            raise
        # A diverged trial still writes weights, the untrained ones, so that the search can finish.
        untrained = snapshot(setup.new_algorithm().model)
        recordings = dict.fromkeys(layout.RECORDINGS, untrained) | {"snapshots": {}, "tails": {}}
        facts = {"diverged": str(error), "best_step": 0}
        recorder.history = recorder.history or [{"step": 0}]
        seconds = 0.0
    if isinstance(setup.objective, Regression):
        facts["skewed_up_to"] = setup.objective.skewed_up_to
    if setup.spec.chosen:
        facts["trial"] = setup.spec.chosen
    facts |= stage_record(setup.device, seconds, setup.runtime) | {
        "precision": algorithm.precision.name,
        "resumed_after": loop.resumed_after,
        "data": setup.sources.store.fingerprint,
        "columns": setup.preprocessing.columns,
    }
    return {**recordings, "history": recorder.history, "facts": facts}


def run(spec: RunSpec, runtime: Runtime) -> None:
    setup, folder = Setup(spec, runtime), runtime.results / spec.run.folder
    checkpoint = Checkpoint(folder, setup, origin=" ".join(runtime.recordings))
    history = HistoryFile(folder / layout.HISTORY)
    made = train(setup, checkpoint, history)
    for name in layout.RECORDINGS:  # None of an earlier training's may pass for this one's.
        (runtime.results / spec.run.recording(name)).unlink(missing_ok=True)
    files = [runtime.results / spec.run.recording(name) for name in runtime.recordings]
    with ThreadPoolExecutor(runtime.threads) as pool:
        list(pool.map(tensors.save, files, map(made.get, runtime.recordings)))
    history.rewrite(made["history"])
    write_json(folder / layout.FACTS, made["facts"])
    checkpoint.discard()
