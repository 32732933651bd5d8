import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from helpers.support import RUN, assert_same_weights, build, everywhere, metrics, project_in
from torch import nn
from torch.nn import functional as F

from twa.averaging.weights import snapshot
from twa.data.batches import BatchLoader
from twa.errors import UserError
from twa.paper.flatness.perturbation import loss_changes, random_direction
from twa.paper.jobs.kinds import folder_kind
from twa.paper.staleness.frozen import changes_since_frozen

RADII = [0, 0.5, 2, 5]


class Quadratic(nn.Module):
    """Its output is half of θᵀHθ, for a diagonal H and a θ in two pieces."""

    def __init__(self, theta, curvatures):
        super().__init__()
        self.pieces = nn.ParameterList(theta.double().split([2, len(theta) - 2]))
        self.register_buffer("curvatures", curvatures.double())

    def forward(self, count):
        return (self.curvatures @ torch.cat(list(self.pieces)).square() / 2).expand(count)


def changes_of(model, trials, batches=(1,), losses=lambda model, count: model(count)):
    directions = [random_direction(model, 0, trial) for trial in range(trials)]
    loss, changes = loss_changes(model, iter(batches), losses, directions, RADII)
    return loss, changes.numpy()


def test_in_a_round_bowl_every_direction_gains_half_the_radius_squared():
    loss, changes = changes_of(Quadratic(torch.zeros(7), torch.ones(7)), 5, batches=(3, 8))
    assert loss == 0
    assert changes == pytest.approx(np.tile([0, 0.125, 2, 12.5], (5, 1)), abs=1e-12)


def test_on_any_quadratic_the_mean_change_follows_the_trace():
    theta, curvatures = torch.tensor([1.0, -1, 0, 0.5, 0]), torch.tensor([1.0, 2, 3, 4, 20])
    loss, changes = changes_of(Quadratic(theta, curvatures), 3000)
    assert loss == pytest.approx(2)
    expected = np.square(RADII) * 30 / (2 * 5)
    errors = changes.std(axis=0) / np.sqrt(len(changes))
    assert (np.abs(changes.mean(axis=0) - expected) <= 3 * errors).all()
    assert errors[-1] < 0.02 * expected[-1]


def cross_entropies(model, batch):
    return F.cross_entropy(model(batch[0]), batch[1], reduction="none")


def test_radius_zero_changes_nothing_and_the_model_is_left_untouched():
    model = nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6), nn.Dropout(), nn.Linear(6, 3))
    before = snapshot(model)
    x, y = torch.randn(20, 4), torch.randint(3, (20,))
    random_state = torch.get_rng_state()
    loss, changes = changes_of(model, 4, [(x[:3], y[:3]), (x[3:], y[3:])], cross_entropies)
    assert (changes[:, 0] == 0).all()
    assert (changes[:, 1:] != 0).all()
    assert_same_weights(before, model.state_dict())
    assert model.training
    assert torch.equal(random_state, torch.get_rng_state())

    whole = changes_of(model, 4, [(x, y)], cross_entropies)[1]
    assert changes == pytest.approx(whole, abs=1e-5)
    assert loss == pytest.approx(F.cross_entropy(model.eval()(x), y).item())


def test_directions_depend_on_the_seed_and_trial_and_not_on_weights_or_their_layout():
    def flat(model, seed, trial):
        return torch.cat([part.flatten() for part in random_direction(model, seed, trial)])

    one, other = nn.Conv2d(3, 4, 3), nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)
    assert torch.equal(flat(one, 0, 1), flat(other, 0, 1))
    assert not torch.equal(flat(one, 0, 1), flat(one, 0, 2))
    assert not torch.equal(flat(one, 0, 1), flat(one, 1, 1))


def measuring(folder, **settings):
    return project_in(folder, everywhere(flatness={"radii": RADII, "trials": 5} | settings))


def test_splitting_into_jobs_changes_no_byte(tmp_path):
    folder = build(measuring(tmp_path, trials_per_job=5), f"{RUN}/twa/flatness")
    whole = (folder / "flatness.csv").read_bytes()
    (folder / "flatness.csv").unlink()
    build(measuring(tmp_path, trials_per_job=2), f"{RUN}/twa/flatness")
    assert {"trials1-2", "trials3-4", "trials5-5"} < {path.name for path in folder.iterdir()}
    assert (folder / "flatness.csv").read_bytes() == whole

    table = pd.read_csv(folder / "flatness.csv").set_index(["domain", "radius"])
    trials = json.loads((folder / "trials1-5/trials.json").read_text())["domains"][4]["changes"]
    at_two = np.array(trials)[:, 2]
    assert table.change[5, 2] == pytest.approx(at_two.mean())
    assert table.standard_error[5, 2] == pytest.approx(at_two.std(ddof=1) / np.sqrt(5))


def test_each_domain_is_measured_on_its_held_out_samples_at_its_own_time(tmp_path, monkeypatch):
    project = measuring(tmp_path)
    scored = metrics(project, f"{RUN}/twa")
    scored = scored["sources"] + scored["domains"]
    assert scored[0]["coefficients"] != scored[-1]["coefficients"]

    read, batch = [], BatchLoader.batch
    monkeypatch.setattr(
        BatchLoader,
        "batch",
        lambda batch_loader, rows, augment: read.extend(rows) or batch(batch_loader, rows),
    )
    table = pd.read_csv(build(project, f"{RUN}/twa/flatness") / "flatness.csv")
    origin = table[table.radius == 0]
    assert list(origin.loss) == pytest.approx([domain["loss"] for domain in scored], rel=1e-5)
    assert list(origin.n) == [12, 12, 12, 12, 60]
    assert list(origin.target) == [False] * 4 + [True]
    assert list(origin.change) == [0] * 5
    assert len(read) == len(set(read)) == 108, "each sample is read once for all trials"


@pytest.mark.gpu
def test_a_gpu_measures_what_the_cpu_does(tmp_path):
    folder = f"{RUN}/twa/flatness"
    expected = pd.read_csv(build(measuring(tmp_path), folder) / "flatness.csv")
    shutil.rmtree(tmp_path / "results" / folder)
    settings = everywhere(flatness={"radii": RADII, "trials": 5})
    on_gpu = build(project_in(tmp_path, settings, {"device": "cuda"}), folder)
    assert torch.cuda.get_device_name() in (on_gpu / "trials1-5/trials.json").read_text()
    found = pd.read_csv(on_gpu / "flatness.csv")
    pd.testing.assert_frame_equal(found, expected, rtol=0.02, atol=1e-3)


def test_more_trials_keep_the_finished_ones_and_other_radii_do_not(tmp_path):
    first = f"{RUN}/last/flatness/trials1-5"
    build(measuring(tmp_path, trials_per_job=5), f"{RUN}/last/flatness")
    more = measuring(tmp_path, trials=10, trials_per_job=5)
    assert f"{first}/trials.json" in more.job(f"{RUN}/last/flatness").inputs
    assert not changes_since_frozen(more, first)
    assert changes_since_frozen(more, f"{RUN}/last/flatness")
    wider = measuring(tmp_path, radii=[0, 9], trials_per_job=5)
    assert changes_since_frozen(wider, first)
    assert changes_since_frozen(wider, f"{RUN}/last/flatness")
    assert not changes_since_frozen(wider, f"{RUN}/last")


def test_a_radius_that_overflows_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"not finite within radius 1e\+30. Lower flatness.radii"):
        build(measuring(tmp_path, radii=[1e30], trials=1), f"{RUN}/last/flatness")


@pytest.mark.parametrize("name", ["trials0-3", "trials4-2", "trials7", "trials01-3"])
def test_a_folder_that_names_no_trials_is_refused(tmp_path, name):
    with pytest.raises(UserError, match="names no trials"):
        measuring(tmp_path).job(f"{RUN}/twa/flatness/{name}")


def test_experts_may_be_called_flatness():
    assert folder_kind(f"{RUN}/experts/flatness").stage == "experts"
