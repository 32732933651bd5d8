"""Modules that refer to themselves, and callers who have torch in another mode."""

import threading
from contextlib import ExitStack
from functools import partial
from itertools import product
from random import Random
from types import MethodType, SimpleNamespace

import pytest
import torch
from torch import nn

import twa
from twa.averaging.schedule import Schedule

pytestmark = pytest.mark.filterwarnings("ignore")


def compiled_forward(model):
    model.forward = torch.compile(model.forward, backend="eager")


def decorated_forward(model):
    model.forward = torch.no_grad()(model.forward)


def patched_method(model):
    earlier = model.forward
    model.forward = MethodType(lambda self, x: earlier(x) + self[2].bias, model)


def forward_with_a_default(model):
    model.forward = lambda x, earlier=model.forward: earlier(x) / 2


def hook_on_a_weight(model):
    bias = model[0].bias
    model[1].register_forward_hook(lambda module, inputs, output: output + bias)


def hook_through_an_owner(model):
    owner = SimpleNamespace(networks=[model])

    def hook(factor, module, inputs):
        return inputs[0] + factor * owner.networks[0][2].weight[0, :3]

    model[0].register_forward_pre_hook(partial(hook, 0.5))


def hook_on_a_global(model):
    script = {"model": model}
    exec("def hook(module, inputs, output): return output * model[2].bias.sum()", script)
    model[2].register_forward_hook(script["hook"])


def train_that_returns_nothing(model):
    def train(mode=True):
        nn.Module.train(model, mode)

    model.train = train


TRAITS = [
    compiled_forward,
    decorated_forward,
    patched_method,
    forward_with_a_default,
    hook_on_a_weight,
    hook_through_an_owner,
    hook_on_a_global,
    train_that_returns_nothing,
]
AUTOCAST = partial(torch.autocast, "cpu", torch.bfloat16)
CONTEXTS = [AUTOCAST, torch.inference_mode, torch.no_grad]


def network(traits=()):
    model = nn.Sequential(nn.Linear(3, 5), nn.Dropout(), nn.Linear(5, 2))
    for trait in traits:
        trait(model)
    return model


def drawn_case(seed):
    draw = Random(seed)
    return draw.sample(TRAITS, draw.randint(2, 5)), draw.sample(CONTEXTS, draw.randint(0, 3))


@pytest.mark.parametrize(
    ("traits", "contexts"),
    [*(([trait], []) for trait in TRAITS), *map(drawn_case, range(24))],
)
def test_outputs_are_those_of_weights_mixed_by_hand(traits, contexts):
    torch.manual_seed(0)
    old, new, x = network().state_dict(), network().state_dict(), torch.randn(6, 3)
    model, times = network(traits), torch.tensor([0.25, 1.0] * 3)
    live = {key: value.clone() for key, value in model.state_dict().items()}
    by_hand = {}
    for share in 0.25, 1.0:
        by_hand[share] = network(trait for trait in traits if trait is not compiled_forward)
        by_hand[share].load_state_dict({k: old[k] * (1 - share) + new[k] * share for k in old})
        by_hand[share].eval()

    with ExitStack() as stack:
        for context in contexts:
            stack.enter_context(context())
        averaged = twa.TimeAveragedModel(model, [old, new], Schedule([0, 1], [[1, 0], [0, 1]]))
        outputs, alone = averaged(x, times), averaged.at(0.25)(x)
        expected = torch.where(times[:, None] < 1, by_hand[0.25](x), by_hand[1.0](x))
        torch.testing.assert_close(outputs, expected)
        torch.testing.assert_close(alone, by_hand[0.25](x))
    torch.testing.assert_close(averaged(x, 1.0), by_hand[1.0](x))
    torch.testing.assert_close(model.state_dict(), live)
    assert model.training


def test_a_hook_that_does_not_refer_to_the_model_still_reports_to_its_owner():
    model, seen = network(), []
    model[0].register_forward_hook(lambda module, inputs, output: seen.append(len(output)))
    twa.TimeAveragedModel(model, [model.state_dict()])(torch.ones(4, 3), 0)
    assert seen == [4]


def test_a_hook_whose_owner_cannot_be_copied_is_refused():
    model = network()
    owner = SimpleNamespace(model=model, lock=threading.Lock())
    model.register_forward_hook(lambda module, inputs, output: output + owner.model[2].bias)
    with pytest.raises(ValueError, match=r"cannot be copied.*hooks.*lock"):
        twa.TimeAveragedModel(model, [model.state_dict()])


@pytest.mark.parametrize(("context", "targets"), list(product([ExitStack, *CONTEXTS], [1, 3])))
def test_a_selector_learns_labels_of_any_shape_in_any_mode(context, targets):
    torch.manual_seed(0)
    model = nn.Linear(2, targets, bias=False)
    snapshots = [{"weight": torch.full((targets, 2), slope)} for slope in (1.0, 3.0)]
    x, years = torch.randn(400, 2), torch.randint(2020, 2022, (400,))
    labels = (x.sum(1) * (1 + 2 * (years - 2020)))[:, None].expand(-1, targets)

    def loss(outputs, wanted):
        assert wanted.shape == outputs.shape
        return (outputs - wanted).square().mean()

    with context():
        selector = twa.fit_selector(model, snapshots, [(x, years, labels)], steps=150, loss=loss)
        shares = selector([2020, 2021])
    torch.testing.assert_close(shares, torch.eye(2), atol=0.05, rtol=0)
    assert torch.equal(shares, selector([2020, 2021]))
