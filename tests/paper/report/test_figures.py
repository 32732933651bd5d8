import json
import math
import shutil
from statistics import correlation

import numpy as np
import pandas as pd
import pytest
from helpers import miniatures
from helpers.support import Clone, build, everywhere, project_in

FIGURES = ["zone", "snapshots", "flatness", "toy", "toy_snapshots", "complexity"]
QUICK_TOY = {"toy": {"training": {"steps": 10_000}, "selector": {"degrees": [2, 1], "restarts": 1}}}
SHORT = {
    "seeds": 2,
    "variants": {"1k": {"training": {"steps": 20}}},
    **everywhere(selector={"steps": 2}, flatness={"radii": [0, 3], "trials": 2}),
    **QUICK_TOY,
}


def drawn(project, name, root="cpu/"):
    """A figure's points and caption."""
    build(project, f"{root}figures/jobs/{name}")
    stem = project.results / root / "figures" / name
    assert stem.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    return pd.read_csv(stem.with_suffix(".csv")), stem.with_suffix(".txt").read_text()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return project_in(folder, SHORT)


def of_each_seed(project, file):
    return [project.results / f"cpu/runs/quickstart/cnn/5/erm+1k/seed{n}/{file}" for n in (0, 1)]


def test_the_zone_figure_has_a_line_and_two_levels(project):
    points, caption = drawn(project, "zone")
    assert list(points.series) == ["SWAD"] * 5 + ["ERM (IID)", "ERM (FB)"]
    assert list(points.zone.fillna(0)) == [10, 100, 300, 700, 1000, 0, 0]
    files = of_each_seed(project, "swad+zone10/metrics.json")
    first, second = (json.loads(file.read_text())["accuracy"] for file in files)
    assert points["mean"][0] == pytest.approx((first + second) / 2)
    assert points["std"][0] == pytest.approx(abs(first - second) / math.sqrt(2))
    assert "the quick start's digits in place of CLEAR-10" in caption
    assert "not a reproduction" in caption
    assert "Zones above 20 steps all cover the whole training." in caption


def test_flatness_is_summed_up_over_seeds_and_survives_a_missing_one(project):
    points, caption = drawn(project, "flatness")
    assert len(points) == 3 * 5 * 2
    files = of_each_seed(project, "twa+k10/flatness/flatness.csv")
    first, second = (pd.read_csv(file).iloc[-1] for file in files)
    last = points.iloc[-1]
    assert (last.series, last.domain, last.target, last.radius) == ("TWA", 5, True, 3)
    assert last["mean"] == pytest.approx((first.change + second.change) / 2)
    assert last.standard_error == pytest.approx(abs(first.change - second.change) / 2)
    assert last.monte_carlo_error == pytest.approx(
        math.hypot(first.standard_error, second.standard_error) / 2
    )
    assert "Trials: 2 (paper: 50)." in caption

    shutil.rmtree(files[1].parent)
    points, caption = drawn(project, "flatness", "cpu/partial/")
    last = points.iloc[-1]
    assert (last.seeds, last["mean"]) == (1, pytest.approx(first.change))
    assert last.standard_error == pytest.approx(first.standard_error)
    assert "Partial: 11 of 12 results" in caption


def test_the_toys_figures_show_its_results_and_say_that_it_is_reduced(project):
    points, caption = drawn(project, "complexity")
    assert list(points.columns) == ["seed", "degree", "complexity", "gap"]
    assert list(points.seed) == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    r = correlation(list(points.complexity), list(points.gap))
    assert f"r is {r:.3f} over 10 experiments; the paper reports 0.703." in caption
    assert "toy.selector.restarts 1 (default: 100)" in caption

    run = json.loads((project.results / "toy/seed0/toy.json").read_text())
    linear = run["experiments"][1]
    assert points.gap[1] == pytest.approx(linear["test_loss"] - linear["train_loss"])
    points, caption = drawn(project, "toy")
    assert points.series.isin(["Positive", "Negative"]).sum() == 12 * 60
    twa = points[points.series == "TWA"]
    assert twa[["x1", "x2"]].to_numpy() == pytest.approx(np.array(linear["weights"]))
    assert list(twa.time[twa.target]) == [9, 10, 11]
    assert f"TWA's accuracy is {np.mean(linear['accuracies'][9:]):.1f}%" in caption
    snapshots = drawn(project, "toy_snapshots")[0][["x1", "x2"]]
    assert snapshots.to_numpy() == pytest.approx(np.array(run["snapshots"]))


@pytest.mark.parametrize("name", FIGURES)
def test_a_partial_figure_of_nothing_says_so(tmp_path, name):
    points, caption = drawn(project_in(tmp_path), name, "partial/")
    assert points.empty
    assert "Partial: 0 of" in caption


def test_at_the_papers_budget_one_training_a_seed_serves_both_ablations(tmp_path):
    project = project_in(tmp_path)
    cells = [c for name in FIGURES[:2] for c in project.job(f"figures/jobs/{name}").spec.cells]
    assert {cell.method.partition("/")[0] for cell in cells} == {"erm+10k", "erm+10k+frozen"}
    assert project.job("runs/clear10/resnet18/6-10/erm+10k/seed0").spec.training.steps == 10_000
    for name in FIGURES:
        assert not project_in(tmp_path, {"seeds": 3}).job(f"figures/jobs/{name}").spec.notes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("budget", "expected"),
    [
        ("paper", {"train": 9, "perturb_weights": 45, "download_dataset": 1}),
        ("cpu", {"train": 6, "perturb_weights": 9, "download_dataset": None}),
    ],
)
def test_a_dry_run_resolves_every_figure(tmp_path, budget, expected):
    jobs = Clone(tmp_path).pending("figures", "--config", f"budget={budget}")
    assert {rule: jobs.get(rule) for rule in expected} == expected
    assert (jobs["render_figure"], jobs["run_toy"]) == (6, 5)


@pytest.mark.slow
def test_the_papers_figures_run_on_miniature_clear(tmp_path):
    miniatures.clear(tmp_path / "downloads", train=1, noise=20)
    # Every kept copy of ResNet-18 is 45 MB, so the variants share a few counts and lengths.
    variants = {"10k": {"training": {"steps": 3}, "recording": {"snapshots": 2, "tails": [2]}}}
    for name, variant in project_in(tmp_path).config.variants.items():
        if variant.strategy.keys() & {"zone", "snapshots"}:
            least = {key: min(value, 2) for key, value in variant.strategy.items()}
            variants[name] = {"strategy": least}
    reduced = everywhere(
        training={"steps": 3, "batch": 8, "crop": 32},
        recording={"zone": 2, "snapshots": 2},
        selector={"steps": 2},
        flatness={"radii": [0, 5], "trials": 2, "trials_per_job": 2},
    )
    small = {"datasets": {"clear10": {"size": 36}}, "variants": variants}
    project = project_in(tmp_path, miniatures.placed(tmp_path / "downloads"), reduced, small)

    figures = {name: drawn(project, name, "") for name in FIGURES[:3]}
    for points, caption in figures.values():
        assert points["mean"].notna().all()
        assert "Departs from the paper's settings" in caption
    assert [len(points) for points, _ in figures.values()] == [10, 12, 3 * 10 * 2]
    assert list(figures["snapshots"][0].snapshots) == [1, 2, 2, 2, 2, 2] * 2
    flatness = figures["flatness"][0]
    assert set(flatness.domain[flatness.target]) == {6, 7, 8, 9, 10}
    assert list(flatness["mean"] == 0) == list(flatness.radius == 0)
    shutil.rmtree(project.results / "runs")
