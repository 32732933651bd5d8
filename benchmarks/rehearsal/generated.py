"""CLEAR's own loader, with a note that its photos are generated."""

from dataclasses import replace

from twa.data.loaders import clear


class Settings(clear.Settings):
    pass


def read(settings, runtime):
    dataset = clear.read(settings, runtime)
    note = (
        "This is a rehearsal on generated photos in CLEAR-10's layout. Its accuracies mean nothing."
    )
    return replace(dataset, notes=[*dataset.notes, note])
