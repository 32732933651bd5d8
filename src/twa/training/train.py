"""The train stage: one pass, with all its recordings."""

import csv

from twa import tensors
from twa.files import replacing, write_json
from twa.provenance import stage_record
from twa.settings.specs import RunSpec, Site
from twa.training.checkpoint import Checkpoint
from twa.training.loop import Loop
from twa.training.recorder import Recorder
from twa.training.setup import Setup


def run(spec: RunSpec, site: Site) -> None:
    setup = Setup(spec, site)
    folder = site.results / spec.run.folder
    algorithm = setup.new_algorithm()
    algorithm.prepare(setup.sources, setup.feed)
    recorder = Recorder(algorithm, setup)
    checkpoint = Checkpoint(folder, setup)
    seconds = Loop(algorithm, recorder, setup, checkpoint).run()

    recordings, facts = recorder.finish()
    for name, recording in recordings.items():
        tensors.save(site.results / spec.run.recording(name), recording)
    with replacing(folder / "history.csv") as scratch, scratch.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(recorder.history[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(recorder.history)
    facts["precision"] = algorithm.precision.name
    facts["data"] = setup.sources.store.fingerprint
    write_json(folder / "training.json", facts | stage_record(setup.device, seconds))
    checkpoint.discard()
