"""Weights from the hub, through training, averaging and evaluation."""

import shutil

import pytest
import torch
from helpers.support import PLUGINS, build, everywhere, metrics, project_in
from matplotlib.cbook import get_sample_data
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file
from torchvision.models import ResNet50_Weights
from torchvision.transforms.functional import to_tensor

from twa.models.resnet import Trunk
from twa.system import tensors

pytestmark = pytest.mark.slow

TIMM = {"module": "resnet", "depth": 50, "weights": "timm/resnet50.a1_in1k"}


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
        assert torch.equal(initial[f"features.{key}"].flatten(), file.get_tensor(key).flatten())


def test_resnet50_on_real_digits(tmp_path):
    run = "runs/quickstart/timm/5/erm/seed0"
    config = {
        "datasets": {"quickstart": {"count": 50, "degrees": 2}},
        "models": {"timm": TIMM},
    }
    training = {"steps": 60, "batch": 32, "lr": 1e-3}
    # Chance is 10. Sixty steps on images of 28 pixels reach about 45.
    assert accuracy_of_twa(tmp_path, run, training, config) > 25
    assert_started_from(tmp_path, run, TIMM["weights"], "layer4.2.conv3.weight")


def test_resnet50_under_its_own_head_knows_a_photo(tmp_path):
    project = project_in(tmp_path, {"models": {"timm": TIMM}})
    build(project, "pretrained/timm")
    file = tmp_path / "downloads/hub" / TIMM["weights"] / "model.safetensors"
    photo = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)).resize((224, 224))
    head = load_file(file)
    features = Trunk(50, 3, file).eval()(to_tensor(photo)[None])[0]
    likeliest = (head["fc.weight"] @ features + head["fc.bias"]).topk(3).indices
    names = ResNet50_Weights.IMAGENET1K_V1.meta["categories"]
    assert "military uniform" in [names[index] for index in likeliest]


def test_distilbert_on_made_up_sentences(tmp_path):
    run = "runs/topics/distilbert/3/erm/seed0"
    config = {"datasets": {"topics": {"module": str(PLUGINS / "topics.py")}}}
    assert accuracy_of_twa(tmp_path, run, {"steps": 8, "batch": 8, "lr": 1e-4}, config) > 85
    key = "distilbert.transformer.layer.5.ffn.lin2.weight"
    assert_started_from(tmp_path, run, "distilbert/distilbert-base-uncased", key)
