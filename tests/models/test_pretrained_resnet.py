import zipfile
from pathlib import Path

import pytest
import torch
from helpers.support import build, project_in, runtime_of
from safetensors.torch import save_file
from torch import nn
from torchvision import models
from torchvision.transforms.functional import normalize

from twa.data.downloads import locate
from twa.data.downloads.weights import CB0, IMAGENET, named_file
from twa.data.store import Shape
from twa.errors import UserError
from twa.models import resnet
from twa.settings import resolve
from twa.system.runtime import Runtime


def trunk_of(network):
    network.fc = nn.Identity()
    return network.eval()


@pytest.fixture(scope="module")
def published():
    """Stands in for a pretrained ResNet-18."""
    network = models.resnet18()
    network(torch.rand(2, 3, 32, 32))  # Moves BatchNorm's statistics.
    weights = network.state_dict()
    return trunk_of(network), weights


def built(weights, channels=3, depth=18):
    settings = resnet.Settings(depth=depth, weights=str(weights))
    return resnet.build(settings, Shape("images", (channels, 32, 32), 5), Runtime(Path())).eval()


def assert_same_features(model, original, x=None, colours=None):
    if x is None:
        x = colours = torch.rand(2, 3, 32, 32)
    expected = original(normalize(colours, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))
    torch.testing.assert_close(model.features(x), expected, atol=1e-4, rtol=1e-4)


def moco_checkpoint(weights):
    trunk = {key: value for key, value in weights.items() if not key.startswith("fc.")}
    state = {f"module.encoder_q.{key}": value for key, value in trunk.items()}
    state |= {"module.encoder_q.fc.0.weight": torch.ones(2), "module.queue": torch.ones(2)}
    state |= {"module.encoder_k.conv1.weight": torch.zeros_like(trunk["conv1.weight"])}
    return {"epoch": 200, "arch": "resnet18", "state_dict": state, "optimizer": {"state": {}}}


def without(part, weights):
    return {key: value for key, value in weights.items() if part not in key}


WRITERS = {
    "timm.safetensors": save_file,
    "no suffix": save_file,
    "torchvision.pth": lambda w, file: torch.save(without("num_batches_tracked", w), file),
    "state_dict.pth.tar": lambda w, file: torch.save(
        without("fc.", w), file, _use_new_zipfile_serialization=False
    ),
    "checkpoint_0199.pth.tar": lambda w, file: torch.save(moco_checkpoint(w), file),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_published_form_gives_the_original_features(published, name):
    original, weights = published
    WRITERS[name](weights, name)
    assert_same_features(built(name), original)


@pytest.mark.parametrize(("channels", "colours"), [(1, [0, 0, 0]), (2, [0, 0, 0]), (4, [0, 1, 2])])
def test_grey_is_repeated_and_a_time_channel_starts_without_effect(published, channels, colours):
    original, weights = published
    save_file(weights, "w.safetensors")
    x = torch.rand(2, channels, 32, 32)
    assert_same_features(built("w.safetensors", channels), original, x, x[:, colours])


def test_cb0_is_read_from_clears_archive(tmp_path):
    original = trunk_of(models.resnet50(zero_init_residual=True))
    project = project_in(tmp_path)
    (tmp_path / "downloads/cb0").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "downloads/cb0/clear10-train.zip", "w") as archive:
        archive.writestr("train/features/byol_b0/state_dict.pth.tar", "other weights")
        with archive.open("train/features/moco_b0/state_dict.pth.tar", "w") as member:
            torch.save(original.state_dict(), member)
    build(project, "pretrained/resnet50-cb0")
    module, settings = resolve.plugin(project.config, "models", "resnet50-cb0").load()
    model = module.build(settings, Shape("images", (3, 32, 32), 5), runtime_of(project))
    assert_same_features(model.eval(), original)


def test_an_archive_without_cb0_is_named():
    with zipfile.ZipFile("clear.zip", "w") as archive:
        archive.writestr("train/class_names.txt", "bus")
    with pytest.raises(UserError, match=r"clear\.zip holds no moco_b0/state_dict\.pth\.tar"):
        built("clear.zip")


def test_a_placed_cb0_file_is_preferred_to_the_archive(tmp_path):
    (tmp_path / "cb0").mkdir()
    for name in ("clear10-train.zip", "state_dict.pth.tar"):
        (tmp_path / "cb0" / name).touch()
    assert locate(CB0, Runtime(Path(), downloads=tmp_path)).name == "state_dict.pth.tar"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda w: without("layer4.1.bn2.bias", w), "1 missing, such as layer4.1.bn2.bias"),
        (lambda w: w | {"layer5.weight": torch.ones(1)}, "1 unexpected, such as layer5.weight"),
        (lambda w: w | {"bn1.bias": torch.ones(3)}, "1 of another shape, such as bn1.bias"),
        (lambda w: [1, 2], "holds no state dict"),
    ],
)
def test_weights_that_do_not_fit_are_refused(published, change, message):
    torch.save(change(published[1]), "w.pt")
    with pytest.raises(UserError, match=message):
        built("w.pt")


@pytest.mark.parametrize("name", ["timm.safetensors", "torchvision.pth", "state_dict.pth.tar"])
@pytest.mark.parametrize("kept", [0, 5, 200])
def test_a_cut_off_file_is_named(name, kept):
    WRITERS[name]({"weight": torch.ones(100)}, name)
    Path(name).write_bytes(Path(name).read_bytes()[:kept])
    with pytest.raises(UserError, match=name):
        built(name)


def test_a_pickle_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    torch.save({"state_dict": Trap()}, "w.pth")
    with pytest.raises(UserError, match="could run code"):
        built("w.pth")
    assert not (tmp_path / "sprung").exists()


def test_a_training_waits_for_the_download_and_never_fetches(tmp_path):
    job = project_in(tmp_path).job("runs/blobs/resnet18-imagenet/5/erm/seed0")
    assert "pretrained/resnet18-imagenet/receipt.json" in job.inputs
    with pytest.raises(UserError, match=r"resnet18-f37072fd\.pth is missing"):
        built("imagenet")


@pytest.mark.parametrize("depth", [18, 50])
def test_imagenet_means_torchvisions_first_weights(depth):
    assert IMAGENET[depth].urls == (models.get_model_weights(f"resnet{depth}").IMAGENET1K_V1.url,)


@pytest.mark.parametrize(
    ("weights", "path", "urls"),
    [
        ("timm/r.a1_in1k", "hub/timm/r.a1_in1k/f", ("hf://timm/r.a1_in1k/f",)),
        ("timm/r@76726", "hub/timm/r@76726/f", ("hf://timm/r@76726/f",)),
        ("./mine/r", "{here}/mine/r/f", ()),
        ("mine/r.pth", "{here}/mine/r.pth", ()),
        ("/data/my weights.pt", "/data/my weights.pt", ()),
    ],
)
def test_hub_names_and_paths_are_told_apart(tmp_path, weights, path, urls):
    download = named_file(weights, "f")
    assert (download.path, download.urls) == (path.format(here=tmp_path), urls)


def test_cb0_is_refused_for_resnet18(tmp_path):
    with pytest.raises(UserError, match="need depth 50"):
        project_in(tmp_path, {"models": {"resnet18": {"weights": "cb0"}}})
