"""A recipe's schedule of the rate, and its augmentations."""

import numpy as np
import pytest
import torch
from helpers.stopping import stop_at
from helpers.support import RUN, build, everywhere, project_in, runtime_of, weight_files
from helpers.trainers import trainer_of
from torch.optim import lr_scheduler as torchs

from twa.algorithms import erm, irm
from twa.data.augmenting import Augmenter
from twa.errors import UserError
from twa.paper.staleness.keeping import keepable
from twa.settings.augmentations import NAMES
from twa.settings.sections import WRITTEN_IF_CHANGED, Experts, Training
from twa.training.experts import FineTuning
from twa.training.setup import Setup

JITTER = [{"ColorJitter": {"brightness": 0.5, "contrast": 0.5}}]


def warmed_up(optimizer):
    rising = torchs.LinearLR(optimizer, 1 / 8, total_iters=7)
    return torchs.SequentialLR(optimizer, [rising, torchs.CosineAnnealingLR(optimizer, 63)], [7])


@pytest.mark.parametrize("algorithm", [erm, irm])
@pytest.mark.parametrize(
    ("training", "scheduler"),
    [
        ({"lr_schedule": "cosine"}, lambda o: torchs.CosineAnnealingLR(o, 70)),
        ({"lr_schedule": "linear"}, lambda o: torchs.LinearLR(o, 1, 0, 70)),
        (
            {"lr_schedule": "steps", "lr_drops": [0.3, 0.8], "lr_drop_factor": 0.2},
            lambda o: torchs.MultiStepLR(o, [21, 56], 0.2),
        ),
        ({"lr_warmup": 0.1}, lambda o: torchs.LinearLR(o, 1 / 8, total_iters=7)),
        ({"lr_schedule": "cosine", "lr_warmup": 0.1}, warmed_up),
    ],
)
def test_a_schedule_gives_the_rates_of_torchs_own(algorithm, training, scheduler):
    trainer, optimizer = (
        trainer_of(algorithm, training=training),
        torch.optim.SGD([torch.ones(1)], 1),
    )
    theirs = scheduler(optimizer)
    for phase in trainer.phases():
        for step in range(phase.steps):
            assert trainer.lr_factor(phase, step) == pytest.approx(theirs.get_last_lr()[0])
            optimizer.step()
            theirs.step()


def test_experts_keep_a_constant_rate():
    trainer = trainer_of(erm, training={"lr_schedule": "cosine", "lr_warmup": 0.5})
    model = trainer.model
    tuning = FineTuning(Experts(steps=9), trainer.task, model, model.state_dict(), "abc")
    assert {tuning.lr_factor(tuning.phases()[0], step) for step in range(9)} == {1}


def test_colour_jitter_with_a_cosine_schedule_resumes_to_the_same_bits(tmp_path, device):
    def project(name, **changes):
        training = {"augment": JITTER, "lr_schedule": "cosine", "lr_warmup": 0.2, "crop": 10}
        training |= {"steps": 8, "batch": 8, "deterministic": True}
        return project_in(
            tmp_path / name, everywhere(training=training | changes), {"device": device}
        )

    def last(folder):
        return weight_files(folder)["last.safetensors"]

    whole = build(project("whole"), RUN)
    stop_at(4, project("stopped"))
    torch.manual_seed(1)
    resumed = build(project("stopped"), RUN)
    assert weight_files(resumed) == weight_files(whole)
    assert (resumed / "history.csv").read_text() == (whole / "history.csv").read_text()
    for without in {"augment": []}, {"lr_schedule": "constant"}:
        assert last(build(project("stopped", **without), RUN)) != last(whole)


def loader_with(folder, **training):
    project = project_in(folder, everywhere(training=training))
    build(project, "data/blobs")
    return Setup(project.job(RUN).spec, runtime_of(project)).batch_loader


def test_only_a_training_batch_is_augmented(tmp_path):
    plain = loader_with(tmp_path, crop=8)
    loader = loader_with(tmp_path, crop=8, augment=[{"RandomResizedCrop": {"size": 8}}, *JITTER])
    rows = np.arange(20)
    assert torch.equal(next(loader.sweep(rows)).x, next(plain.sweep(rows)).x)
    ours, theirs = (each.batch(rows, augment=np.random.default_rng(0)) for each in (loader, plain))
    assert ours.x.shape == theirs.x.shape
    assert not any(map(torch.equal, ours.x, theirs.x))


def augmented(entries, count=40, seed=0, device="cpu", side=12, **options):
    image = torch.arange(3 * side * side, device=device).view(3, side, side).remainder(200).byte()
    augmenter = Augmenter(Training(augment=entries).augment, None, **options)
    return image, augmenter(image.expand(count, -1, -1, -1), np.random.default_rng(seed))


@pytest.mark.parametrize("in_process", [False, True])
def test_each_image_gets_its_own_draw_from_the_steps_generator_alone(device, in_process):
    def draw(seed):
        entries = [*JITTER, "GaussianNoise"]
        return augmented(entries, 5, seed, device, in_process=in_process)[1]

    torch.manual_seed(3)
    expected = [torch.rand(1), torch.rand(1, device=device)]
    torch.manual_seed(3)
    first = draw(0)
    assert [torch.rand(1), torch.rand(1, device=device)] == expected
    assert torch.equal(draw(0), first)
    assert len(torch.cat([first, draw(1)]).cpu().unique(dim=0)) == 10


def test_any_of_them_takes_a_chance_and_numbers_written_as_text():
    image, found = augmented([{"ColorJitter": {"brightness": ["0", "0"], "p": "25e-2"}}], 200)
    is_black = [not each.any() for each in found]
    assert 30 < sum(is_black) < 70
    assert all(
        black or torch.equal(each, image) for black, each in zip(is_black, found, strict=True)
    )


ARGUMENTS = {
    "AutoAugment": {"policy": "cifar10"},
    "ColorJitter": {"hue": 0.2},
    "GaussianBlur": {"kernel_size": 3},
    "RandomAdjustSharpness": {"sharpness_factor": 2},
    "RandomAffine": {"degrees": 0, "translate": [0.2, 0.2]},
    "RandomCrop": {"size": 24, "padding": 2},
    "RandomGrayscale": {"p": 0.5},
    "RandomPosterize": {"bits": 2},
    "RandomResizedCrop": {"size": 24},
    "RandomRotation": {"degrees": 30, "interpolation": "bilinear"},
    "RandomSolarize": {"threshold": 128},
    "ElasticTransform": {"sigma": 1},
    "RandomEqualize": {"p": 1},
}


@pytest.mark.parametrize("name", NAMES)
def test_every_listed_augmentation_changes_images(name):
    # torchvision's equalize leaves an image of under 256 pixels as it is.
    image, found = augmented([{name: ARGUMENTS.get(name)}], 8, side=24)
    assert found.dtype == torch.uint8
    assert not all(torch.equal(each, image) for each in found)


@pytest.mark.parametrize(
    ("training", "message"),
    [
        ({"augment": ["ColourJitter"]}, "training.augment.*Did you mean 'ColorJitter'"),
        ({"augment": ["Normalize"]}, "'Normalize' is not among.*Choose from: AugMix"),
        ({"augment": [{"ColorJitter": {"brigtness": 1}}]}, "Did you mean 'brightness'"),
        ({"augment": [{"ColorJitter": {"hue": 3}}]}, "ColorJitter refuses {'hue': 3}"),
        ({"augment": [{"ColorJitter": {"p": 2}}]}, "ColorJitter refuses {'p': 2}"),
        ({"augment": ["RandomRotation"]}, "RandomRotation needs the argument 'degrees'"),
        ({"augment": "RandAugment"}, "write a list such as"),
        ({"augment": [{"ColorJitter": None, "hue": 0.1}]}, "write a list such as"),
        ({"lr_schedule": "cosin"}, "lr_schedule.*'cosine'"),
        ({"lr_warmup": 500}, "lr_warmup.*less than"),
        ({"lr_drops": [0.3]}, "lr_drops needs 'lr_schedule: steps'"),
    ],
)
def test_a_wrong_recipe_is_refused_before_any_job(tmp_path, training, message):
    with pytest.raises(UserError, match=message):
        project_in(tmp_path, everywhere(training=training)).job(RUN)


@pytest.mark.parametrize(
    ("size", "message"),
    [(8, "gives images of 8 by 8, but .* 12 by 12"), (20, r"RandomCrop.*fails.*\(3, 12, 12\)")],
)
def test_an_augmentation_that_does_not_suit_the_images_is_named(size, message):
    with pytest.raises(UserError, match=message):
        augmented([{"RandomCrop": {"size": size}}])


def test_the_defaults_leave_frozen_settings_as_they_were_and_a_change_is_never_kept(tmp_path):
    changed = everywhere(training={"lr_schedule": "cosine", "augment": JITTER})
    undone = {"recipes": {"undo": {"training": {"lr_schedule": "constant", "augment": []}}}}
    plain = project_in(tmp_path)
    assert not plain.job(RUN).frozen["training"].keys() & set(WRITTEN_IF_CHANGED)
    assert project_in(tmp_path, changed, undone).job(RUN).digest == plain.job(RUN).digest
    build(plain, RUN)
    assert not keepable(project_in(tmp_path, changed), [plain.results])
