"""The shipped config against the paper: its text, and the copy that captions compare with."""

import shutil

import pytest
from helpers.support import HOME, everywhere

from twa.paper.jobs.catalogue import paper_outputs
from twa.paper.jobs.departures import departures
from twa.paper.jobs.project import Project
from twa.system.layout import Split

SHIPPED = Project(HOME)
EXHIBITS = [
    f"{medium}/jobs/{name}"
    for medium in ("tables", "figures")
    for name in paper_outputs(SHIPPED, medium, "paper")
]


def notes(project, folder):
    return " ".join(project.job(folder).spec.notes)


@pytest.mark.parametrize("folder", EXHIBITS)
def test_the_shipped_config_departs_nowhere(folder):
    """If this fails after a correction to config.yaml, make it in workflow/paper.yaml too."""
    assert not SHIPPED.job(folder).spec.departs, notes(SHIPPED, folder)


@pytest.mark.parametrize(
    ("run", "length", "batch", "lr", "zone", "selector_steps"),
    [
        ("clear10/resnet18/10/erm", 70, 72, 3e-4, 1500, 2000),
        ("clear100/resnet50/4-10/erm", 70, 24, 3e-4, 1500, 2000),
        ("clear100/resnet50-cb0/6-10/miro", 70, 40, 1e-4, 1500, 2000),
        ("clear10/resnet18/10/pcida", 70, 64, 1e-3, 1500, 2000),
        ("yearbook/resnet18/1980-2013/erm", 20, 40, 1e-4, 1000, 1000),
        ("yearbook/resnet18/1960-2013/erm", 20, 24, 1e-4, 1000, 1000),
        ("fmow/resnet50-imagenet/2017/miro", 30, 120, 3e-4, 1500, 2000),
        ("arxiv/distilbert/2020-2022/erm", 6000, 64, 2e-5, 1000, 2000),
        ("huffpost/distilbert/2015-2018/erm", 6000, 32, 2e-5, 1000, 2000),
        ("rmnist15/mnist-cnn/9/erm", 5001, 8 * 64, 1e-3, 1500, 2000),
    ],
)
def test_runs_follow_the_appendix(run, length, batch, lr, zone, selector_steps):
    spec = SHIPPED.job(f"runs/{run}/seed0/twa").spec
    training = spec.training
    assert (training.epochs or training.steps, training.lr) == (length, lr)
    assert training.batch_size(spec.sources) == batch
    assert (training.crop, training.flip) == ((224, True) if "clear" in run else (None, False))
    assert (spec.recording.zone, spec.selector.steps) == (zone, selector_steps)


def test_the_cpu_budget_scales_both_of_irms_weights_with_its_batch():
    full, small = (
        SHIPPED.job(f"{root}runs/rmnist15/mnist-cnn/9/irm/seed0").spec for root in ("", "cpu/")
    )
    share = small.training.batch_per_domain / full.training.batch_per_domain
    published, scaled = full.algorithm.declared(), small.algorithm.declared()
    assert scaled.weight == share * published.weight
    assert scaled.warmup_weight == share * published.warmup_weight


def test_a_rate_edited_in_config_yaml_itself_shows_in_the_caption(tmp_path):
    shutil.copytree(HOME / "workflow", tmp_path / "workflow")
    text = (HOME / "config.yaml").read_text()
    (tmp_path / "config.yaml").write_text(text.replace("lr: 3.0e-4", "lr: 5.0e-4"))
    project = Project(tmp_path, {"seeds": 1})
    assert "training.lr 0.0005 (paper: 0.0003)." in notes(project, "tables/jobs/clear10")
    assert "Departs" not in notes(project, "tables/jobs/yearbook")


RESNET50 = "imagenet/resnet50-0676ba61.pth"


@pytest.mark.parametrize(
    ("change", "method", "expected"),
    [
        ({"algorithms": {"miro": {"weight": 1}}}, "miro/twa", "miro.weight 1 (paper: 0.1)"),
        ({"datasets": {"fmow": {"size": 64}}}, "erm/best", "dataset.size 64 (paper: 224)"),
        (everywhere(selector={"steps": 5}), "erm/twa", "selector.steps 5 (paper: 2000)"),
        (everywhere(experts={"every": {"steps": 5}}), "erm/twa-e", "experts.steps 5 (paper: 2000)"),
        ({"models": {"resnet50-imagenet": {"weights": "a/b"}}}, "erm/best", "(paper: imagenet)"),
        ({"checksums": {RESNET50: f"sha256:{'0' * 64}"}}, "erm/best", f"{RESNET50} replaced"),
        ({"variants": {"mine": {}}}, "erm+mine/best", "Not a set-up of the paper: erm+mine."),
        (everywhere(selector={"steps": 5}), "erm/swad", None),
        (everywhere(resources={"hours": 99}), "erm/twa", None),
    ],
)
def test_a_change_is_reported_if_it_bears_on_the_result(change, method, expected):
    result = Split("paper", "fmow", "resnet50-imagenet", "2017").result(method, 0)
    found = departures(Project(HOME, change), [result])
    assert [expected in note for note in found] == ([True] if expected else [])
