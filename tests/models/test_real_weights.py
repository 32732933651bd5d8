"""Weights from the hub, through training, averaging and evaluation."""

import shutil

import pytest
import torch
from safetensors import safe_open
from support import PLUGINS, everywhere, metrics, project_in

from twa import tensors

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _free_the_disk(tmp_path):
    yield
    shutil.rmtree(tmp_path)


def accuracy_of_twa(folder, run, training, config):
    recipe = everywhere(
        training=training | {"evaluate_every": training["steps"]},
        recording={"zone": 4, "snapshots": 2},
        selector={"steps": 10},
    )
    return metrics(project_in(folder, config, recipe), f"{run}/twa")["accuracy"]


def assert_started_from(folder, run, repository, key):
    initial = tensors.load(folder / "results" / run / "initial.safetensors")
    with safe_open(folder / "downloads/hub" / repository / "model.safetensors", "pt") as file:
        assert torch.equal(initial[f"features.{key}"], file.get_tensor(key))


def test_resnet50_on_real_digits(tmp_path):
    repository, run = "timm/resnet50.a1_in1k", "runs/quickstart/timm/5/erm/seed0"
    config = {
        "datasets": {"quickstart": {"count": 50, "degrees": 2}},
        "models": {"timm": {"module": "resnet", "depth": 50, "weights": repository}},
    }
    training = {"steps": 60, "batch": 32, "lr": 1e-3}
    accuracy = accuracy_of_twa(tmp_path, run, training, config)
    print(accuracy)
    assert accuracy > 30
    assert_started_from(tmp_path, run, repository, "layer4.2.conv3.weight")


def test_distilbert_on_made_up_sentences(tmp_path):
    run = "runs/topics/distilbert/3/erm/seed0"
    config = {"datasets": {"topics": {"module": str(PLUGINS / "topics.py")}}}
    accuracy = accuracy_of_twa(tmp_path, run, {"steps": 8, "batch": 8, "lr": 1e-4}, config)
    print(accuracy)
    assert accuracy > 85
    key = "distilbert.transformer.layer.5.ffn.lin2.weight"
    assert_started_from(tmp_path, run, "distilbert/distilbert-base-uncased", key)
