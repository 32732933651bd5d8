"""The shipped config against Wild-Time's and EvoS's code, and the copies that captions read."""

import pandas as pd
import pytest
from helpers.protocols import TABLES, built_table, publish
from helpers.support import HOME, assert_compiles, everywhere

from twa.paper.jobs.catalogue import paper_outputs
from twa.paper.jobs.departures import protocol_departures
from twa.paper.jobs.project import Project
from twa.system.layout import Split

SHIPPED = Project(HOME)


@pytest.mark.parametrize("table", TABLES)
def test_the_shipped_config_departs_nowhere(table):
    """If this fails after a correction to config.yaml, make it in workflow/protocols too."""
    spec = SHIPPED.job(f"tables/jobs/{table}").spec
    assert not spec.departs, spec.notes
    assert table not in paper_outputs(SHIPPED, "tables", "paper")


@pytest.mark.parametrize(
    ("run", "sources", "length", "batch", "lr"),
    [
        ("yearbook/wildtime-cnn/1971-2013/erm", 41, 3000, 32, 1e-3),
        ("yearbook/wildtime-cnn/1971-2013/ewc", 41, 41 * 3000, 32, 1e-3),
        ("fmow-current/wildtime-densenet/2016-2017/lisa", 14, 3000, 64, 1e-4),
        ("fmow-current/wildtime-densenet/2016-2017/si", 14, 14 * 3000, 64, 1e-4),
        ("huffpost/wildtime-distilbert/2016-2018/erm", 4, 6000, 32, 2e-5),
        ("huffpost/wildtime-distilbert/2016-2018/agem", 4, 4 * 1000, 16, 2e-5),
        ("arxiv/wildtime-distilbert/2017-2022/mixup", 10, 6000, 64, 2e-5),
        ("arxiv/wildtime-distilbert/2017-2022/finetune", 10, 10 * 1000, 64, 2e-5),
        ("rmnist-evos/evos-digits/7-9/evos", 6, 50, 64, 1e-3),
        ("rmnist-evos/evos-digits/7-9/agem", 6, 50, 64, 1e-5),
        ("yearbook-evos/evos-cnn/1994-2010/agem", 16, 50, 64, 1e-3),
        ("fmow-current/evos-densenet/2015-2017/evos", 13, 25, 64, 2e-4),
        ("huffpost/evos-distilbert/2016-2018/si", 4, 50, 64, 2e-5),
        ("arxiv/evos-distilbert/2016-2022/si", 9, 5, 64, 1e-6),
    ],
)
def test_runs_follow_their_authors_configs(run, sources, length, batch, lr):
    spec = SHIPPED.job(f"runs/{run}/seed0").spec
    training = spec.training
    assert (spec.sources, training.batch_size(sources), training.lr) == (sources, batch, lr)
    assert (training.epochs if "evos-" in run else training.steps) == length
    decays = "wildtime-distilbert" in run
    assert (training.optimizer, training.weight_decay) == (
        ("adamw", 0.01) if decays else ("adam", 0)
    )
    assert (training.validation, training.crop, training.flip) == (0.1, None, False)


@pytest.mark.parametrize(
    ("change", "split", "expected"),
    [
        (
            everywhere(training={"validation": 0.2}),
            "huffpost/wildtime-distilbert/2016-2018",
            ["Departs from Wild-Time's settings: training.validation 0.2 (Wild-Time: 0.1)."],
        ),
        (
            {"datasets": {"rmnist-evos": {"size": 800}}},
            "rmnist-evos/evos-digits/7-9",
            ["Departs from EvoS's settings: dataset.size 800 (EvoS: 7777)."],
        ),
        ({}, "rmnist15/evos-digits/9", ["Not a set-up of EvoS: evos-digits on rmnist15."]),
        (everywhere(training={"validation": 0.3}), "huffpost/distilbert/2016-2018", []),
    ],
)
def test_a_run_is_held_against_its_own_protocol(change, split, expected):
    result = Split("paper", *split.split("/")).result("erm/last", 0)
    assert protocol_departures(Project(HOME, change), [result]) == expected


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    publish(folder := tmp_path_factory.mktemp("published"))
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "dataset", "method", "reported"),
    [
        ("wildtime_images", "yearbook", "lisa/last", "83.65"),
        ("wildtime_text", "huffpost", "agem/last", "70.22"),
        ("evos_rmnist", "rmnist-evos", "evos/last", "93.84"),
        ("evos_images", "fmow-current", "evos/last", "54.36"),
        ("evos_text", "arxiv", "evos/last", "53.15"),
    ],
)
def test_from_the_miniature_to_a_table(tmp_path, published, table, dataset, method, reported):
    narrowed = {"only_datasets": dataset, "only_methods": method}
    tex = built_table(published, tmp_path, table, narrowed)
    _, mean, worst = pd.read_csv(tex.with_suffix(".csv"))["mean"]
    assert 0 <= worst <= mean <= 100
    for words in reported, "not measured here", "training.batch 4":
        assert words in tex.read_text()
    assert_compiles(tex)
