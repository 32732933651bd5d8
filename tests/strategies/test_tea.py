import numpy as np
import pytest
import torch
from helpers.support import RUN, build, metrics, project_in, runtime_of
from scipy.spatial.distance import pdist
from torch import nn

from twa.averaging.weights import restore
from twa.strategies.tea import coordinates, forecast, nearness, shares
from twa.system import tensors
from twa.training.anchor import Anchor
from twa.training.setup import Setup


def test_coordinates_are_those_of_the_flattened_weights_principal_components():
    experts = [[torch.randn(3, 4), torch.randn(5)] for _ in range(6)]
    flat = np.stack([nn.utils.parameters_to_vector(expert).numpy() for expert in experts])
    left, lengths, _ = np.linalg.svd(flat - flat.mean(axis=0))
    assert abs(coordinates(experts, 2)) == pytest.approx(abs(left[:, :2] * lengths[:2]), abs=1e-4)
    assert pdist(coordinates(experts, 10)) == pytest.approx(pdist(flat), abs=1e-4)


def test_a_steady_rise_is_forecast_to_go_on_and_a_short_path_to_stay():
    rising = np.arange(12.0) + np.random.default_rng(0).normal(0, 0.05, 12)
    path = np.stack([rising, np.ones(12)], axis=1)
    assert forecast(path, 2) == pytest.approx(np.array([[12, 1], [13, 1]]), abs=0.3)
    assert (forecast(path[:3], 2) == path[2]).all()


def test_shares_fall_from_the_nearest_expert_to_none_for_the_furthest():
    near = nearness(np.array([[0.0], [2], [4]]), np.array([[5.0]]))
    assert shares(near, 1) == pytest.approx(np.array([[0, 1 / 3, 2 / 3]]))
    assert shares(near, 2) == pytest.approx(np.array([[0, 0.2, 0.8]]))
    assert shares(nearness(np.zeros((2, 1)), np.ones((1, 1))), 5).tolist() == [[0.5, 0.5]]


def chained_experts(folder, **settings):
    """The experts, the base weights that they start from, and the anchor to those."""
    project = project_in(folder, {"recipes": {"tiny": {"experts": {"chain": settings}}}})
    experts = tensors.load(build(project, f"{RUN}/experts/chain") / "experts.safetensors")
    base, initial = (
        tensors.load(project.results / RUN / f"{n}.safetensors") for n in ("last", "initial")
    )
    setup = Setup(project.job(RUN).spec, runtime_of(project))
    model = restore(setup.new_algorithm().model, base)
    anchor = Anchor(model, initial, setup)
    return experts, base, lambda weights: restore(model, weights) and anchor.penalty().item()


def test_experts_are_chained_from_the_newest_and_held_back_by_the_anchor(tmp_path):
    free, base, penalty = chained_experts(tmp_path, steps=10, anchor=0, checkpoints=2)
    assert list(free) == ["1@5", "1", "2@5", "2", "3@5", "3", "4@5", "4"]
    moved = [
        sum((free[name][key] - base[key]).float().square().sum() for key in base)
        for name in ("4@5", "4", "3", "2", "1")
    ]
    assert moved == sorted(moved)
    held = chained_experts(tmp_path, steps=10, anchor=100)[0]
    assert 0 == penalty(base) < penalty(held["1"]) < 0.2 * penalty(free["1"])


def test_the_sharpness_is_the_best_in_the_backtest(tmp_path):
    notes = metrics(project_in(tmp_path), f"{RUN}/tea")["notes"]
    assert set(notes["backtest"]) == {"0.5", "1.0", "5.0", "15.0"}
    assert notes["backtest"][str(notes["sharpness"])] == max(notes["backtest"].values())
