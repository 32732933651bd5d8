"""What MMD and CORAL share: cross-entropy, plus a distance between the domains' features."""

from torch import Tensor

from twa.algorithms.base import OnBackbone, each_domain
from twa.data.batches import Batch


class Alignment(OnBackbone):
    batching = "per-domain"

    def loss(self, batch: Batch) -> Tensor:
        features = each_domain(self.model.features, batch)
        fit = self.objective.loss(self.model.head(features.flatten(0, 1)), batch.y)
        # One domain has no pair, and a linear model has no features to learn.
        if batch.groups == 1 or not features.requires_grad:
            return fit
        distance = self.distance(features)
        self.log_terms(fit=fit, distance=distance)
        return fit + self.settings.weight * distance

    @staticmethod
    def distance(features: Tensor) -> Tensor:
        """The mean distance over all pairs of domains, given (domains, samples, width) features."""
        raise NotImplementedError
