"""Whether the seed and the sources alone decide the result."""

from twa.errors import UserError
from twa.paper.checking.processes import Caller
from twa.paper.checking.scratch import Scratch
from twa.paper.checking.subject import Subject
from twa.system import layout
from twa.system.files import read_json

_SEEDED = (
    "Draw from the global generators of torch, numpy.random or random, or seed your own from them. "
    "The order of a set of strings, and the clock, also differ from run to run."
)


def repeats_without_targets(subject: Subject, elsewhere: Caller) -> str:
    """One more training shows both. Only if it differs does a third tell which is at fault."""
    subject.scratch.build(*subject.folders)
    expected = _weight_files(subject, subject.scratch)
    noise = {"datasets": {subject.run.split.dataset: {"ends_in_noise": True}}}
    noisy, again = subject.scratch.inside("noisy").under(noise), subject.scratch.inside("again")
    elsewhere(noisy.build, *subject.folders)
    if _weight_files(subject, noisy) == expected:
        return "One seed gives the same bits twice, whatever the target holds."
    elsewhere(again.build, *subject.folders)
    if _weight_files(subject, again) != expected:
        raise UserError(f"One seed gave two results. {_SEEDED}")
    raise UserError("Its weights change when only the target's samples do, so it reads the target.")


def reads_the_same_twice(subject: Subject, elsewhere: Caller) -> str:
    folder = layout.DATA.format(dataset=subject.name)
    first, again = subject.scratch, subject.scratch.inside("again")
    first.build(folder)
    elsewhere(again.build, folder)
    one, other = (read_json(each.results / folder / layout.STORE, 3) for each in (first, again))
    if one["fingerprint"] != other["fingerprint"]:
        raise UserError(f"Reading it twice gave different samples. {_SEEDED}")
    samples = sum(domain["n"] for domain in one["domains"])
    return f"It gives the same {samples:,} samples in {len(one['domains'])} domains twice."


def _weight_files(subject: Subject, scratch: Scratch) -> dict[str, bytes]:
    folders = [subject.run.folder, *subject.folders]
    return {
        f"{folder}/{file.name}": file.read_bytes()
        for folder in folders
        for file in (scratch.results / folder).glob("*.safetensors")
    }
