import numpy as np
import pytest
import torch
from scipy.stats import chisquare
from torch import nn

import twa


def sampled(steps, **arguments):
    """A sampler of a model whose one weight is the number of its step."""
    model = nn.Linear(1, 1, bias=False)
    sampler = twa.LateSampler(model, **arguments)
    for step in range(1, steps + 1):
        nn.init.constant_(model.weight, step)
        sampler.step()
    return sampler


@pytest.mark.parametrize(("steps", "zone"), [(12, 12), (29, 12), (7, 12)])
def test_reservoir_is_uniform_over_the_zone(steps, zone):
    draws = [sampled(steps, zone=zone, snapshots=3, seed=seed).steps for seed in range(600)]
    assert all(len(set(draw)) == 3 for draw in draws)
    counts = np.bincount(np.concatenate(draws), minlength=steps + 1)
    first = max(steps - zone, 0) + 1
    assert counts[:first].sum() == 0
    assert chisquare(counts[first:]).pvalue > 0.01


def test_snapshots_are_copies_from_their_steps_oldest_first():
    sampler = sampled(50, zone=20, snapshots=5)
    assert [weights["weight"].item() for weights in sampler.snapshots] == sorted(sampler.steps)


def test_a_smaller_reservoir_is_part_of_a_larger_one():
    small, large = (sampled(50, zone=20, snapshots=count) for count in (3, 8))
    assert set(small.steps) < set(large.steps)


def test_sampling_leaves_the_global_random_state_alone():
    model = nn.Linear(1, 1)
    before = torch.get_rng_state()
    twa.LateSampler(model).step()
    assert torch.equal(before, torch.get_rng_state())


def test_more_snapshots_than_steps_in_the_zone_are_refused():
    with pytest.raises(ValueError, match="zone's 5"):
        twa.LateSampler(nn.Linear(1, 1), zone=5, snapshots=6)
