"""The selector as the workflow fits it, and the figures that show what it did."""

import itertools

import numpy as np
import pytest
import torch
from helpers.support import RUN, build, everywhere, metrics, project_in, runtime_of
from helpers.turning import RUNS, turning_project

from twa.averaging.weights import restore
from twa.data.batches import BatchLoader
from twa.evaluation.mixing import effective_snapshots, movement
from twa.strategies.base import TrainedRun
from twa.strategies.selecting import selector_for


def trained(project, run):
    build(project, run)
    return TrainedRun(project.job(f"{run}/twa").spec, runtime_of(project))


def test_the_coefficients_follow_specialists_unless_the_selector_is_blind(tmp_path):
    run = trained(turning_project(tmp_path, "erm", 20), f"{RUNS}/erm/seed0")
    run.spec = run.spec.model_copy(
        update={"selector": run.spec.selector.model_copy(update={"steps": 500})}
    )
    specialists, store = [], run.setup.sources.store
    for domain in 0, 3, 5:
        rows = store.rows(domain)
        normal = torch.tensor((2 * store.labels[rows] - 1) @ store.arrays(rows)).float()
        weight = 4 * torch.stack([-normal, normal]) / normal.norm()
        specialists.append({"head.0.weight": weight, "head.0.bias": torch.zeros(2)})

    def own_shares(blind):
        return selector_for(run, specialists, blind=blind)([0, 0.6, 1]).diagonal()

    assert own_shares(blind=False).min() > 0.6
    assert own_shares(blind=True).min() <= 1 / 3


@pytest.mark.parametrize(("samples", "mixes"), [("training", True), ("validation", False)])
def test_equally_good_snapshots_are_mixed_unless_few_held_out_samples_choose(
    tmp_path, samples, mixes
):
    """Digits that do not turn, in the quick start's regime."""
    changes = {"training": {"steps": 400}, "recording": {"zone": 100}, "selector": {"steps": 1000}}
    if samples == "validation":
        changes["selector"]["samples"] = samples
        changes["training"]["validation"] = 0.02
    still = {"datasets": {"quickstart": {"degrees": 0}}}
    project = project_in(tmp_path, still, everywhere(**changes))
    found = metrics(project, "runs/quickstart/cnn/5/erm/seed0/twa")
    assert (found["effective_snapshots"] >= 3) == mixes


def test_the_selector_sees_each_training_sample_once_and_augmented(tmp_path, monkeypatch):
    run = trained(project_in(tmp_path, everywhere(training={"crop": 9})), RUN)
    plain, seen = BatchLoader.batch, []

    def watched(*arguments, **keywords):
        seen.append(plain(*arguments, **keywords))
        return seen[-1]

    monkeypatch.setattr(BatchLoader, "batch", watched)
    selector_for(run, run.snapshots())
    rows = np.concatenate([batch.rows for batch in seen])
    assert sorted(rows) == sorted(np.concatenate(run.setup.sources.training))
    assert not any(torch.equal(b.x, plain(run.setup.batch_loader, b.rows).x) for b in seen)


def test_the_figures_of_known_coefficients():
    rows = [[1, 0, 0, 0], [0.25] * 4, [0.5, 0.5, 0, 0]]
    assert effective_snapshots(rows) == pytest.approx((1 + 4 + 2) / 3)
    assert movement(rows) == 0.75
    assert movement([[0.3, 0.7]] * 3) == 0


def test_the_metrics_show_the_insides(tmp_path):
    project = project_in(tmp_path, {"datasets": {"blobs": {"noise_from": 2}}})
    run, found = trained(project, RUN), metrics(project, f"{RUN}/twa")
    x = run.setup.batch_loader.batch(np.concatenate(run.setup.sources.validation)).x
    models = [restore(run.new_model(), run.weights(name)).eval() for name in found["members"]]
    pairs = itertools.permutations([model(x).argmax(dim=1) for model in models], 2)
    differ = 100 * torch.stack([a != b for a, b in pairs]).float().mean().item()
    assert 0 < found["disagreement"] == pytest.approx(differ)
    shares = np.array(found["domains"][0]["coefficients"])
    assert found["effective_snapshots"] == pytest.approx(1 / (shares @ shares))
    assert found["coefficient_movement"] > 0
    uniform = metrics(project, f"{RUN}/uniform")
    assert (uniform["effective_snapshots"], uniform["coefficient_movement"]) == (4, 0)
