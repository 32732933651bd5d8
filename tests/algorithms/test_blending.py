"""Mixup and LISA, on one-hot inputs, from which a blend's partners and shares can be read."""

import numpy as np
import pytest
import torch
from helpers.one_update import (
    assert_descends,
    assert_drawn_from,
    assert_values,
    batch_of,
    identity_trainer,
    inputs_of,
)
from helpers.past import Past
from helpers.trainers import CLASSES, trainer_of
from scipy import stats
from torch.nn import functional as F
from torch.testing import assert_close

from twa.algorithms import lisa, mixup

# The samples are still rows of numbers, so that one network shows both places of the blend.

# A "text" is still a row of numbers here, so that one network shows both places of the blend.
at_inputs_or_features = pytest.mark.parametrize("kind", ["features", "text"])


@at_inputs_or_features
def test_mixup_blends_a_batch_and_its_labels_with_a_shuffled_copy_in_one_share(kind):
    trainer = identity_trainer(mixup, width=8, classes=8, kind=kind)
    batch = batch_of(torch.eye(8), range(8))
    inputs, features = inputs_of(trainer.model.features), inputs_of(trainer.model.head)
    loss, (blends,) = trainer.loss(batch), features
    assert torch.equal(inputs[0], batch.x if kind == "text" else blends)

    share = blends.diagonal().min()
    partners = (blends - share * batch.x) / (1 - share)
    assert_values(partners[partners.argmax(1).argsort()], batch.x)
    # Each input is its own one-hot label, so a blend is its logits and its soft label.
    assert_close(loss, F.cross_entropy(blends, blends))
    assert_descends(trainer, batch)


def test_mixups_share_is_from_beta_2_2():
    trainer, batch = identity_trainer(mixup, width=8), batch_of(torch.eye(8), [0] * 8)
    blends = inputs_of(trainer.model.head)
    for _ in range(1000):
        trainer.loss(batch)
    assert_drawn_from([each.diagonal().min() for each in blends], stats.beta(2, 2))


@at_inputs_or_features
def test_lisa_blends_each_sample_with_one_of_its_class_in_a_share_of_its_own(kind):
    trainer = identity_trainer(lisa, width=126, classes=CLASSES, kind=kind)
    past = Past(trainer)
    past.x = torch.eye(126).double()
    batch = past.batch(past.training[0].repeat(25))
    inputs, features = inputs_of(trainer.model.features), inputs_of(trainer.model.head)
    loss, (blends,) = trainer.loss(batch), features
    assert torch.equal(inputs[0], batch.x if kind == "text" else blends)

    assert_values(blends @ F.one_hot(past.y).double(), F.one_hot(batch.y))
    shares = blends[batch.x == 1]
    assert_drawn_from(shares[shares < 1], stats.beta(2, 2))  # A sample may be its own partner.
    assert_close(loss, F.cross_entropy(blends[:, :CLASSES], batch.y))
    assert_descends(trainer, batch)


def test_lisas_partners_are_all_the_training_samples_of_a_class_and_no_others():
    trainer = trainer_of(lisa)
    past = Past(trainer)
    training = np.concatenate(past.training)
    for label in range(CLASSES):
        of_class = training[past.store.labels[training] == label]
        assert set(trainer.partners(of_class[:1].repeat(2000))) == set(of_class)
