import math

import pytest
import torch
from helpers.one_update import (
    Stub,
    assert_descends,
    assert_values,
    batch_of,
    identity_trainer,
    random_batch,
    sgd_trainer,
    tensor,
    update,
)
from helpers.turning import SOURCES, accuracy, logits_at, train, trainer_of, turning_project
from torch import nn

from twa.algorithms import dda


def test_an_imitation_depends_on_earlier_domains_but_not_on_later_ones():
    imitator = dda.Imitator(32, layers=3, hidden=[8]).eval()
    features = torch.randn(4, 5, 32)
    changed = features.clone()
    changed[2] += 1
    moved = (imitator(changed) - imitator(features)).abs().amax((1, 2))
    assert (moved > 1e-6).tolist() == [False, False, True, True]


def on_a_line(**settings):
    """Two sources and one feature. The shared head is zero, and an imitation is a mirror image."""
    trainer = identity_trainer(dda, width=1, bias=False, head=0, sources=2, **settings)
    trainer.imitator = Stub(lambda features: -features.detach())
    return trainer


def slopes(trainer):
    """Of each head's log-odds of class 1."""
    return [head.weight.diff(dim=0).item() for head in trainer.model.heads]


@pytest.mark.parametrize(
    ("settings", "gain", "future"), [({}, 0.75, 0.477386), ({"label_weight": 0.8}, 0.9, 0.606843)]
)
def test_each_head_starts_from_the_shared_one_and_is_taught_by_the_last(settings, gain, future):
    """Each source's head gives its sample odds of 9 to 1, which temperature softens to 3 to 1.

    The teacher thus pulls half as hard as the label. Together they give `gain` of a label's step.
    """
    rate = math.log(9)
    trainer = on_a_line(inner_lr=rate, future_steps=1, **settings)
    terms = update(trainer, batch_of([[1], [-1 / gain]], [1, 1], domains=2))
    assert_values(slopes(trainer), [rate, -gain * rate, rate])
    expected = {"fit": -math.log(0.9), "future": future, "loss": future / 2 - math.log(0.9)}
    assert terms == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "steps"), [({}, (1, 5)), ({"inner_steps": 5, "future_steps": 10}, (5, 10))]
)
def test_a_head_moves_in_proportion_to_its_steps_on_a_small_feature(settings, steps):
    trainer = on_a_line(**settings)
    update(trainer, batch_of([[0.01], [0.01]], [1, 1], domains=2))
    assert slopes(trainer) == pytest.approx([1e-4, -0.5e-4 * steps[0], -0.5e-4 * steps[1]], 1e-3)


def test_the_teacher_gets_no_gradient():
    features = tensor([[[1]], [[2]]]).requires_grad_()
    *_, future = on_a_line().unroll(features, torch.tensor([[1], [1]]))
    assert torch.autograd.grad(future, features, allow_unused=True) == (None,)


@pytest.mark.parametrize("part", ["model.network.features", "model.network.head", "imitator"])
def test_the_outer_step_differentiates_through_the_inner_ones(part):
    # Without a teacher, which finite differences would not hold constant.
    trainer = sgd_trainer(dda, hidden=(4,), inner_lr=0.5, label_weight=1, clip=1e9)
    assert_descends(trainer, random_batch(trainer), part)


def test_the_outer_gradient_is_clipped():
    trainer = sgd_trainer(dda, hidden=(4,))
    learning = [each for each in trainer.parameters() if each.requires_grad]
    before = nn.utils.parameters_to_vector(learning)
    update(trainer, random_batch(trainer))
    assert_values((nn.utils.parameters_to_vector(learning) - before).norm(), 0.005, 1e-7)


def test_each_source_has_a_head_and_the_future_has_one():
    trainer, x = trainer_of(dda, inner_lr=1.0), torch.randn(6, 2)
    train(trainer, 1)
    times = [0, 1 / 3, 2 / 3, 1, 4 / 3, 9]
    logits = torch.stack([logits_at(trainer, x, float(time)) for time in times])
    assert len(logits.unique(dim=0)) == SOURCES + 1
    assert torch.equal(logits[-2], logits[-1])
    torch.testing.assert_close(trainer.model(x, torch.tensor(times)), logits[range(6), range(6)])


def test_its_averaged_heads_follow_a_turning_boundary(tmp_path):
    project = turning_project(tmp_path, "dda", 60, inner_lr=2, hidden=[4, 4])
    assert accuracy(project, "dda", "twa") > 75


def test_huge_attention_scores_give_finite_gradients(device):
    imitator = dda.Imitator(256, 3, (8,)).to(device)
    features = (1e5 * torch.rand(4, 62, 256, device=device)).requires_grad_()
    imitator(features).sin().sum().backward()
    assert features.grad.isfinite().all()
