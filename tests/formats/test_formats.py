"""Files that released formats wrote. Never regenerate them: add a folder for a new format."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.own_data import twa
from helpers.support import HOME, build

from twa.data.store import Store
from twa.errors import UserError
from twa.paper.jobs.project import Project
from twa.paper.rules.running import run_stage
from twa.scores.summaries import summary
from twa.strategies.base import Mixture
from twa.system import tensors
from twa.system.files import read_json
from twa.system.runtime import Runtime

RUN = "results/runs/rgaussian/linear/4/erm/seed0"


@pytest.fixture(autouse=True)
def _stored(tmp_path):
    shutil.copytree(Path(__file__).parent / "v1", tmp_path, dirs_exist_ok=True)


def test_prepared_data_opens():
    store = Store(Path("results/data/rgaussian"))
    assert [domain.n for domain in store.domains] == [20] * 4
    # In the first domain the boundary has not turned.
    assert np.array_equal(store.labels[:20], store.arrays(store.rows(0))[:, 0] > 0)


def test_a_checkpoint_opens():
    state = tensors.load(Path(RUN, "checkpoint.safetensors"))["state"]
    assert state["done"] == state["optimizers"][0]["state"][0]["step"] == 5


@pytest.mark.parametrize("strategy", ["twa", "latest"])
def test_kept_weights_and_mixtures_give_the_stored_metrics_and_a_table_row(tmp_path, strategy):
    folder = Path(RUN, strategy).absolute()
    stored = read_json(folder / "metrics.json")
    assert twa("keep", "results", "--reason", "a new release", "--configfile", "config.yaml") == 0
    run_stage(folder / "settings.json", Runtime(tmp_path / "results", device="cpu"))
    again = read_json(folder / "metrics.json")
    assert again["accuracy"] == stored["accuracy"]
    assert again["domains"][0]["loss"] == pytest.approx(stored["domains"][0]["loss"], rel=1e-4)

    listed = {"recipes": {"tiny": {"methods": [f"erm/{strategy}"]}}}
    project = Project(HOME, Path("config.yaml"), listed)
    found = pd.read_csv(build(project, "runs/rgaussian/linear/4") / "summary.csv")
    assert found["mean"].item() == pytest.approx(stored["accuracy"])


def test_a_kept_selector_records_that_it_was_fitted_on_held_out_samples():
    assert twa("keep", "results", "--reason", "a new release", "--configfile", "config.yaml") == 0
    record = read_json(Path(RUN, "twa/metrics.json"))["provenance"]["kept"][-1]
    assert record["settings"] == {"selector.samples": "validation"}


def test_a_saved_model_predicts_what_it_did():
    assert twa("predict", "model", "rows.csv", "-o", "now.csv") == 0
    pd.testing.assert_frame_equal(pd.read_csv("now.csv"), pd.read_csv("predictions.csv"), atol=1e-5)


def test_a_later_format_is_refused_by_name():
    file = Path("results/data/rgaussian/store.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 99}))
    with pytest.raises(UserError, match=r"has format 99.*Upgrade"):
        Store(file.parent)


def test_a_model_and_a_store_with_a_numeric_label_open():
    v2 = Path(__file__).parent / "v2"
    assert twa("predict", v2 / "model", v2 / "rows.csv", "-o", "now.csv") == 0
    then = pd.read_csv(v2 / "predictions.csv")
    pd.testing.assert_frame_equal(pd.read_csv("now.csv"), then, atol=1e-4)
    assert Store(v2 / "data").labels[::20].tolist() == pd.read_csv(v2 / "rows.csv").price.tolist()


def test_prepared_data_with_weights_opens():
    store = Store(Path(__file__).parent / "v3/weighted-data")
    assert store.arrays(np.arange(3)).tolist() == [[1, 2], [3, 4], [5, 6]]
    assert store.labels.tolist() == [0, 1, 1]
    assert store.weights.tolist() == [0.5, 2, 3]


def test_a_tuned_result_with_a_numeric_label_opens():
    folder = Path(__file__).parent / "v2/result"
    metrics, mixture = (
        read_json(folder / "metrics.json"),
        Mixture.load(folder / "mixture.safetensors"),
    )
    assert mixture.changes["features.shares"].tolist() == pytest.approx([0.138, 0.584, 0.278])
    assert list(mixture.members) == metrics["members"]
    assert summary(metrics, "mae", "worst") == pytest.approx(0.6237, abs=1e-4)
    assert read_json(folder / "choice.json")["chosen"] == 2
