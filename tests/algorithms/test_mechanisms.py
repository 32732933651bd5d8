"""Each penalty, switched on and off, moves what it is meant to on a small network."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers.trainers import trainer_of
from torch.nn import functional as F

from twa.algorithms import cida, coral, eaml, erm, irm, mtl, pcida, selfreg
from twa.data.batches import Batch
from twa.data.store import Shape
from twa.models import drain_cnn, mnist_cnn

SOURCES, CLASSES = 3, 3
TABLE_7 = mnist_cnn, {"widths": (8, 16), "hidden": (16,)}
TABLE_13 = drain_cnn, {"widths": (4, 4, 8, 8), "blocks": 1, "features": 16, "dropout": 0.1}


def stripes(size=16, domains=range(SOURCES)):
    """The class is the direction of stripes, or none. The noise rises with time."""
    domain = torch.tensor(domains).repeat_interleave(size)
    y, across = torch.randint(CLASSES, domain.shape), (torch.arange(8) % 2).expand(8, 8)
    patterns = torch.stack([across, across.T, 0 * across]) / 2
    x = patterns[y, None] + torch.rand(len(y), 1, 8, 8) * (0.3 + 0.8 * domain)[:, None, None, None]
    return Batch(x, y, domain / (SOURCES - 1), domain, np.arange(len(y)), len(domains))


def outvoted(size):
    """Three sources that look alike. The last has other labels."""
    batch = stripes(size, [0, 0, 0])
    return replace(batch, y=(batch.y + (torch.arange(3 * size) >= 2 * size)) % CLASSES)


def trained(module, backbone, data=stripes, steps=100, **settings):
    torch.manual_seed(0)
    shape, training = Shape("images", (1, 8, 8), CLASSES), {"batch_per_domain": 16}
    trainer = trainer_of(module, SOURCES, shape, backbone, training, **settings)
    phase = trainer.phases()[-1]
    optimizers = trainer.optimizers(phase)
    optimizers[0].param_groups[0]["lr"] = 0.01
    for step in range(steps):
        trainer.train().update(data(phase.batch), optimizers, phase, step)
    torch.manual_seed(1)
    return trainer.eval().requires_grad_(False)


def feature_distance(trainer, batch):
    return trainer.distance(batch.by_domain(trainer.model.features(batch.x)))


def time_discriminated(trainer, batch):
    """The share of time's variance that the discriminator explains."""
    features = trainer.model.network.features(cida.with_time(batch.x, batch.t))
    return 1 - F.mse_loss(trainer.discriminator(features)[:, 0], batch.t) / batch.t.var()


def logits_apart(trainer, batch):
    first, *_, last = batch.by_domain(trainer.model(batch.x))
    return eaml.discrepancy(first, last)


SMALL = {"hidden": (32,)}
EAML_OFF = {"inner_weight": 0, "outer_weight": 0, "deployed_weight": 0}
CASES = {
    "coral": (coral, TABLE_7, {}, {"weight": 0}, feature_distance),
    "cida": (cida, TABLE_13, SMALL, {"weight": 0} | SMALL, time_discriminated),
    "pcida": (pcida, TABLE_13, SMALL, {"weight": 0} | SMALL, time_discriminated),
    "eaml": (eaml, TABLE_7, {}, EAML_OFF, logits_apart),
}


@pytest.mark.parametrize("name", CASES)
def test_a_penalty_lowers_what_it_penalises(name):
    module, backbone, on, off, measure = CASES[name]
    found = [measure(trained(module, backbone, **s), stripes(300)) for s in (on, off)]
    assert found[0] < 0.8 * found[1]


def test_irm_keeps_the_slope_small_where_plain_training_is_too_sure_of_one_source():
    def slope(weight):
        model, batch = trained(irm, TABLE_7, outvoted, weight=weight).model, outvoted(300)
        return irm.penalty(model(batch.x), batch)

    assert slope(100) < slope(0) / 10


def test_selfreg_draws_a_class_together():
    def spread(module):
        model, batch = trained(module, TABLE_7).model, stripes(300)
        logits = model(batch.x)
        assert (logits.argmax(1) == batch.y).float().mean() > 0.6  # Not by ignoring the input.
        return logits[batch.y == 0].var(0).sum()

    assert spread(selfreg) < 0.8 * spread(erm)


def test_mtl_reads_a_label_that_only_the_batch_reveals():
    def by_company(size):
        """The label is the commonest pattern of the domain, which half of its samples have."""
        batch = stripes(size, [0, 0, 0])
        y = torch.arange(SOURCES).repeat_interleave(size)
        like = torch.stack([batch.x[batch.y == k].mean(0) for k in range(CLASSES)])[y]
        is_typical = torch.rand(len(y), 1, 1, 1) < 0.3
        return replace(batch, x=torch.where(is_typical, like, batch.x), y=y)

    def accuracy(noise):
        model, batch = trained(mtl, TABLE_7, by_company, noise=noise).model, by_company(300)
        logits = torch.cat([model(x, None) for x in batch.by_domain(batch.x)])
        return (logits.argmax(1) == batch.y).float().mean()

    assert accuracy(noise=False) > 0.9 > 0.7 > accuracy(noise=True)
