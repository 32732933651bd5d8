"""`twa check` passes a sound plug-in, and names each fault that is planted in one."""

import textwrap
from pathlib import Path

import pytest
from helpers.support import HOME

from twa.cli.main import main
from twa.paper.checking.checks import run_checks
from twa.paper.checking.processes import in_this_process
from twa.paper.checking.scratch import Scratch
from twa.paper.checking.subject import find_subjects

IMPORTS = """
import itertools, random
from collections import deque
import numpy as np, torch
from torch import nn
from twa.algorithms.base import OnBackbone
from twa.averaging.schedule import Schedule
from twa.data.store import Chunk, Dataset
from twa.models.base import Network
from twa.settings.base import *
from twa.strategies.base import Mixture
"""
ALGORITHM = """
class Settings(AlgorithmSettings):
    pass

class Trainer(OnBackbone):
    unsaved = {unsaved}

    def __init__(self, settings, task):
        super().__init__(settings, task)
        {start}

    def loss(self, batch):
        loss = super().loss(batch)
{step}
"""
MODEL = """
class Settings(ModelSettings):
    reads = ("features",)

def build(settings, shape, runtime):
    return Network(nn.Sequential(nn.Linear(shape.sample[0], 16), {last}), 16, shape.classes)
"""
STRATEGY = """
class Settings(StrategySettings):
    def needs(self, sources, targets):
        return Needs(recordings=("snapshots",))

def fit(settings, trained):
    shares = {generator}.dirichlet(np.ones(4))
    return Mixture(trained.snapshots(), Schedule([0.0], [list(shares)]))
"""
DATASET = """
class Settings(DatasetSettings):
    kind = "features"

    def domains(self):
        return dict(a=1, b=2, c=3)

def read(settings, runtime):
    x = {inputs}
    return Dataset(["no", "yes"], [Chunk(name, x, np.arange(40) % 2) for name in "abc"])
"""
REPLAY = """
self.memory.append(batch)
return loss + super().loss(self.memory[len(self.memory) // 2])
"""


def algorithm(start, step, unsaved=()):
    return ALGORITHM.format(start=start, step=textwrap.indent(step, " " * 8), unsaved=unsaved)


def saved(text):
    Path("mine.py").write_text(IMPORTS + text)
    return "mine.py"


def problems(text, device="cpu"):
    scratch = Scratch(HOME, Path("results").resolve(), ({"device": device},))
    (subject,) = find_subjects(saved(text), scratch, "features")
    return [check.message for check in run_checks(subject, in_this_process) if not check.passed]


SOUND = {
    "batches in a list": algorithm("self.memory = []", REPLAY),
    "batches in a deque": algorithm("self.memory = deque(maxlen=20)", REPLAY),
    "global generators": algorithm("pass", "return loss * np.random.rand() * random.random()"),
    "its own generator": algorithm(
        "self.draws = np.random.default_rng(np.random.randint(9))",
        "return loss * self.draws.random()",
    ),
    "an object of its own": "class Tally:\n    count = 0\n"
    + algorithm(
        "self.tally = Tally()", "self.tally.count += 1\nreturn loss * (1 + self.tally.count % 7)"
    ),
    "a model": MODEL.format(last="nn.Dropout(0.1)"),
    "a strategy": STRATEGY.format(generator="np.random"),
    "a dataset": DATASET.format(inputs="np.random.default_rng(0).random((40, 3))"),
}
FAULTY = {
    "state left out": (
        algorithm("self.memory = []", REPLAY, unsaved=("memory",)),
        "stopped and resumed ended with other weights",
    ),
    "an iterator": (
        algorithm("self.counter = itertools.count()", "return loss * (1 + next(self.counter) % 7)"),
        "a checkpoint does not bring back self.counter",
    ),
    "a closure": (
        algorithm(
            "seen = []; self.note = lambda: seen.append(1) or len(seen)",
            "return loss * (1 + self.note() % 7)",
        ),
        "a checkpoint does not bring back self.note",
    ),
    "an unseeded generator": (
        algorithm("pass", "return loss * np.random.default_rng().random()"),
        "One seed gave two results",
    ),
    "a loss for each sample": (
        algorithm("pass", "return loss.repeat(len(batch.y))"),
        "The loss must be a tensor of shape () (one number), not (32,)",
    ),
    "a loss that broadcasts": (
        algorithm("pass", "return loss + nn.functional.mse_loss(batch.x[:, :1], batch.x[:, 0])"),
        "Using a target size",
    ),
    "a wrong sign": (algorithm("pass", "return -loss"), "on an easy task"),
    "a crash": (algorithm("pass", "return loss / nothing"), "mine.py, line 25: return loss / noth"),
    "features of another width": (
        MODEL.format(last="nn.Linear(16, 8)"),
        "The features must be a tensor of shape (5, 16) (samples, width), not (5, 8)",
    ),
    "an unseeded strategy": (
        STRATEGY.format(generator="np.random.default_rng()"),
        "One seed gave two results",
    ),
    "an unseeded dataset": (
        DATASET.format(inputs="np.random.default_rng().random((40, 3))"),
        "Reading it twice gave different samples",
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_plugin_passes(name, device):
    assert problems(SOUND[name], device) == []


@pytest.mark.parametrize("name", FAULTY)
def test_a_planted_fault_is_named(name):
    text, expected = FAULTY[name]
    (problem,) = problems(text)
    assert expected in problem


@pytest.mark.slow
def test_the_command_keeps_a_files_variables_and_sees_what_differs_between_processes(capsys):
    """Only a new process loses a variable of the file, or orders a set of strings anew."""
    counting = "SEEN = []\n" + algorithm("SEEN.clear()", "SEEN.append(1)\nreturn loss / len(SEEN)")
    assert main(["check", saved(counting), "--inputs", "features"]) == 0
    assert capsys.readouterr().out.count("ok  ") == 4

    Path("hashing.py").write_text(
        IMPORTS + algorithm("pass", "return loss * (hash('a') % 999 + 1)")
    )
    assert main(["check", "hashing.py", "--inputs", "features"]) != 0
    assert "PROBLEM  One seed gave two results" in capsys.readouterr().out
    assert not Path("results").exists()
