"""The results folder that commit cc73059 built. Never regenerate it."""

import shutil
from pathlib import Path

import pytest
from helpers.support import HOME, Clone, build

from twa.paper.jobs.project import Project
from twa.paper.staleness.due import is_outdated
from twa.settings.yaml_files import read_yaml
from twa.system.files import read_json

STORED = Path(__file__).with_name("v3-results")
SPLIT = "runs/rgaussian/linear/5"
TABLE = "results/tables/stored.tex"
TARGETS = [
    TABLE,
    f"results/{SPLIT}/summary.csv",
    f"results/{SPLIT}/erm/seed0/twa/flatness/flatness.csv",
]


def upgraded(folder, *left_behind):
    clone = Clone(folder, read_yaml(STORED / "config.yaml"))
    ignored = shutil.ignore_patterns(*left_behind)
    shutil.copytree(STORED / "results", folder / "results", ignore=ignored)
    shutil.copy(STORED / "stored.yaml", folder / "workflow/tables")
    clone.run("twa", "keep", "results", "--reason", "upgrade")
    return clone


@pytest.mark.parametrize(
    "left_behind", [(), pytest.param(("*.safetensors", "*.bin"), marks=pytest.mark.slow)]
)
def test_once_kept_it_is_only_drawn_again_and_gives_the_same_table(tmp_path, left_behind):
    clone = upgraded(tmp_path, *left_behind)
    assert clone.pending(*TARGETS) == {"render_table": 1, "summarize": 1}
    clone.run("snakemake", *TARGETS)
    for file in TARGETS:
        assert (tmp_path / file).read_text() == (STORED / file).read_text()


@pytest.mark.slow
def test_a_kept_training_serves_a_new_strategy_and_a_kept_mixture_a_new_evaluation(tmp_path):
    clone, run = upgraded(tmp_path), f"results/{SPLIT}/erm/seed0"
    wanted = [f"{run}/{strategy}/metrics.json" for strategy in ("uniform", "twa", "auto")]
    assert clone.pending(*wanted, "-R", "evaluate") == {"split": 2, "evaluate": 3}
    clone.run("snakemake", *wanted, "-R", "evaluate")
    for file in wanted[1:]:
        now, then = read_json(tmp_path / file), read_json(STORED / file)
        # The sources' scores are those of the rows that the new split holds out.
        for new, old in zip(
            *(each["sources"] + each["domains"] for each in (now, then)), strict=True
        ):
            assert new["accuracy"] == old["accuracy"]
            assert new["loss"] == pytest.approx(old["loss"], rel=1e-4)
    assert set(clone.pending(*TARGETS)) == {"render_table", "summarize"}


def test_a_mixture_that_was_not_kept_is_never_used_with_a_new_training(tmp_path):
    shutil.copytree(STORED / "results", tmp_path / "results")
    project = Project(HOME, STORED / "config.yaml")
    for folder in "data/rgaussian", f"{SPLIT}/erm/seed0":
        build(project, folder)
    assert not is_outdated(project, f"{SPLIT}/erm/seed0")
    assert is_outdated(project, f"{SPLIT}/erm/seed0/twa/fit")
