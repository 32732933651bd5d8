"""The files and folders that a dataset plug-in's settings name."""

import os
import shutil
from pathlib import Path

import pytest
from helpers.support import TINY, Clone, build, project_in

from twa.data.store import Store
from twa.paper.staleness.due import is_built, why_outdated
from twa.paper.staleness.named_files import named_files

PLUGIN = """
from pathlib import Path
from typing import Any

import numpy as np

from twa.data.store import Chunk, Dataset
from twa.settings.base import DatasetSettings


class Settings(DatasetSettings):
    kind = "features"
    labels: str = "labels.txt"
    more: Any = None

    def domains(self):
        return {"1": 1, "2": 2}


def read(settings, runtime):
    labels = [int(digit) for digit in Path(settings.labels).read_text().strip()]
    return Dataset(["no", "yes"], [Chunk(name, np.eye(len(labels)), labels) for name in "12"])
"""
DATA, STORE = "data/mine", "results/data/mine/store.json"


def config(**settings):
    return {"datasets": {"mine": {"module": "mine.py", **settings}}}


@pytest.fixture(autouse=True)
def _files(tmp_path):
    Path("mine.py").write_text(PLUGIN)
    Path("labels.txt").write_text("0011")
    Path("photos/2020").mkdir(parents=True)
    Path("photos/2020/a.png").write_text("a")


@pytest.mark.parametrize(
    ("change", "causes"),
    [
        (lambda: Path("labels.txt").write_text("0101"), ["labels.txt changed"]),
        (lambda: Path("photos/2020/a.png").write_text("b"), ["photos changed"]),
        (lambda: Path("photos/2020/b.png").write_text("a"), ["photos changed"]),
        (lambda: Path("photos/2020/a.png").rename("photos/a.png"), ["photos changed"]),
        (lambda: os.utime("labels.txt", (0, 0)), []),
        (lambda: Path("photos/.DS_Store").touch(), []),
        (lambda: shutil.rmtree("photos"), []),  # Results travel without the raw files.
    ],
)
def test_a_change_of_content_outdates_the_data_and_what_follows(tmp_path, change, causes):
    settings, run = config(more={"folders": ["photos"]}), "runs/mine/linear/2/erm/seed0"
    short = {"recipes": {"common": {"training": {"steps": 1}}}}
    build(project_in(tmp_path, settings, short), run)
    change()
    project = project_in(tmp_path, settings, short)
    assert why_outdated(project, DATA) == causes
    assert is_built(project, run) == (not causes)


def test_a_setting_that_only_looks_like_a_path_is_not_watched(tmp_path):
    texts = ["", ".", "..", "/", "results", "nowhere", "x" * 5000, "a\0b"]
    project = project_in(tmp_path, config(more=texts))
    project.results.mkdir()
    assert named_files(project.job(DATA).spec, project.results) == ["labels.txt"]


@pytest.mark.slow
def test_snakemake_prepares_the_data_again_beside_a_broken_plug_in(tmp_path):
    Path("broken.py").write_text("import nowhere")
    clone = Clone(tmp_path, TINY, config(), {"datasets": {"broken": {"module": "broken.py"}}})
    clone.run("snakemake", STORE)
    Path("labels.txt").write_text("0101")
    said = clone.run("snakemake", STORE, "-p")
    assert "input: labels.txt" in said
    assert "reason: labels.txt changed" in said
    assert Store(Path("results", DATA)).labels.tolist() == [0, 1, 0, 1] * 2
    said = clone.run("snakemake", "results/data/broken/store.json", succeeds=False)
    assert "broken.py, line 1. ModuleNotFoundError" in said
    assert "Traceback" not in said


@pytest.mark.slow
def test_the_file_may_come_from_a_users_rule(tmp_path):
    clone, snakefile = Clone(tmp_path, TINY, config()), Path("Snakefile")
    rule = '\nrule label:\n    output: "labels.txt"\n    shell: "echo {} >labels.txt"\n'
    text = snakefile.read_text()
    snakefile.write_text(text + rule.format("0111"))
    clone.run("snakemake", STORE, "-R", "label")
    snakefile.write_text(text + rule.format("1000"))
    clone.run("snakemake", STORE)
    assert Store(Path("results", DATA)).labels.tolist() == [1, 0, 0, 0] * 2
    assert clone.pending(STORE) == {}
