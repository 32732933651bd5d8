"""How much a job computes, from its settings alone.

The unit is one sample in a step of training. Every algorithm is counted as if it were ERM.
"""

from twa.settings.base import DatasetSettings
from twa.settings.sections import Training
from twa.settings.specs import ExpertsSpec, FitSpec, ResultSpec, RunSpec, TrialsSpec

_FORWARD_PASS = 1 / 3
"""A forward pass's share of a step. The backward pass costs about twice as much."""
_USUAL_DOMAIN = 1000
"""The samples that are assumed in each domain, if a dataset does not declare its size."""


def workload(spec: RunSpec) -> float:
    domain = domain_size(spec.dataset.declared())
    trained = training_workload(spec.training, spec.sources, domain)
    if isinstance(spec, ExpertsSpec):
        return _fine_tuning(spec, trained)
    if not isinstance(spec, ResultSpec):
        return trained
    scored_domains = spec.training.validation * spec.sources + spec.scored_targets
    scoring = _FORWARD_PASS * domain * scored_domains
    if isinstance(spec, TrialsSpec):
        trials, moves = spec.last - spec.first + 1, sum(radius > 0 for radius in spec.radii)
        return scoring * (1 + trials * moves)
    if isinstance(spec, FitSpec) and spec.selector:
        return _selecting(spec)
    return scoring  # A fit without a selector is taken to cost as much as an evaluation.


def domain_size(dataset: DatasetSettings) -> float:
    """The mean number of samples in a domain."""
    samples = dataset.samples()
    return samples / len(dataset.domains()) if samples else _USUAL_DOMAIN


def training_workload(training: Training, sources: int, domain: float) -> float:
    if training.steps:
        return training.steps * training.batch_size(sources)
    assert training.epochs
    return training.epochs * (1 - training.validation) * sources * domain


def tuned_sources(spec: ExpertsSpec | ResultSpec) -> int:
    assert spec.experts
    return min(spec.experts.newest or spec.sources, spec.sources)


def _fine_tuning(spec: ExpertsSpec, trained: float) -> float:
    whole_batch = spec.training.batch_size(spec.sources)
    if spec.experts.steps:
        steps = spec.experts.steps * tuned_sources(spec)
    else:
        steps = round(spec.experts.share * trained / whole_batch)
    return max(1, steps) * (spec.training.batch_per_domain or whole_batch)


def _selecting(spec: ResultSpec) -> float:
    """The work of fitting a selector: each member of the mixture sees each drawn sample."""
    assert spec.selector
    members = tuned_sources(spec) if spec.experts else spec.recording.snapshots
    return _FORWARD_PASS * members * spec.selector.steps * spec.selector.batch
