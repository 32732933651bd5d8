"""A dataset: Elec2 without its first and last columns, the date and the row's number."""

from twa.data.loaders import elec2
from twa.data.store import Chunk, Dataset


class Settings(elec2.Settings):
    pass


def read(settings, runtime):
    whole = elec2.read(settings, runtime)
    chunks = [Chunk(each.domain, each.inputs[:, 1:-1], each.labels) for each in whole.chunks]
    return Dataset(whole.classes, chunks)
