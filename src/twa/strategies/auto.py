"""The plain average, blended with recent experts as far as backtests on the sources bear out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from twa.averaging.schedule import Schedule
from twa.averaging.weights import Weights
from twa.scores.objectives import Regression
from twa.settings.base import Count, Needs, NonNegative, StrategySettings
from twa.strategies.backtest import (
    Backtest,
    NetworkFold,
    Origin,
    backtest,
    best_shares,
    log_of_loss_ratio,
    mean_gain,
    origins_of,
    plan_origins,
)
from twa.strategies.base import Mixture, TrainedRun
from twa.strategies.candidates import CANDIDATES, Candidate

_SHARES = "features.shares"
"""The buffer by which a network with several `ways` of taking the time blends them."""


class Settings(StrategySettings):
    experts: str = "recent"
    horizon: Count | None = None
    """The number of periods ahead that the model is for; by default that of the targets."""
    origins: Count = 2
    """The most backtests. Each costs a training."""
    evidence: NonNegative = 0.5
    """The penalty that holds the blend back towards the plain average."""

    def needs(self, sources: int, targets: int) -> Needs:
        earlier = plan_origins(sources, self.horizon or targets, self.origins)
        return Needs(recordings=("snapshots",), experts=self.experts, origins=earlier)


def fit(settings: Settings, trained: TrainedRun) -> Mixture:
    origins = origins_of(trained, settings.horizon or trained.spec.targets)
    if not origins:
        reason = "Kept the plain average: a backtest needs three or more periods."
        return Mixture.equal(trained.snapshots(), reason=reason)
    changes, ways = _blend_ways_of_time(trained, origins, settings.evidence)

    obstacle = _one_class_period(trained)
    each_alone = torch.eye(1 if obstacle else len(CANDIDATES)).double()

    def predict(origin: Origin) -> NetworkFold:
        return origin.predict(
            [_mixture(origin.trained, origin.times, shares, changes) for shares in each_alone]
        )

    plain = each_alone[0].tolist()
    result = backtest(origins, predict, plain, settings.evidence, needs_clear_gain=True)

    # Beyond what was tested, the coefficients stay as they are.
    periods = len(origins[0].test_domains)
    notes = _notes(trained, periods, result, obstacle, ways)
    if isinstance(objective := trained.setup.objective, Regression):
        notes["interval"] = result.interval(objective.least)
    mixture = _mixture(trained, trained.future_times(periods), result.shares, changes)
    return replace(mixture, notes=notes)


def mixture_at(origin: Origin, mixture: Mixture) -> Mixture:
    """The blend that `fit` chose for `mixture`, made of an earlier training's weights."""
    shares = torch.tensor([each["share"] for each in mixture.notes["backtest"]]).double()
    return _mixture(origin.trained, origin.times, shares, mixture.changes)


def _blend_ways_of_time(
    trained: TrainedRun, origins: Sequence[Origin], penalty: float
) -> tuple[dict[str, Tensor], dict[str, float]]:
    """The shares of a network's ways of taking the time: as its changed buffer, and by name."""
    if not (ways := getattr(trained.scratch_model, "ways", ())):
        return {}, {}

    def plain_average(run: TrainedRun, shares: Tensor) -> Mixture:
        return replace(Mixture.equal(run.snapshots()), changes={_SHARES: shares})

    def predict(origin: Origin) -> NetworkFold:
        return origin.predict([plain_average(origin.trained, row) for row in torch.eye(len(ways))])

    prior = trained.weights(trained.snapshots()[0])[_SHARES].tolist()
    # One way can fit a whole period well by chance, so this blend is held back more strongly.
    shares = backtest(origins, predict, prior, 4 * penalty).shares

    # A network is overconfident on a small table. Blending with zero tones it down.
    mixtures = [plain_average(trained, each) for each in (shares.float(), torch.zeros(len(ways)))]
    sources, batch_loader = trained.setup.sources, trained.setup.batch_loader
    rows = sources.store.shuffled(np.concatenate(sources.validation), np.random.default_rng(0))
    valid = NetworkFold.of(trained, mixtures, batch_loader, [rows[:2000]], np.ones(1), np.zeros(1))
    confidence = best_shares([valid], [1, 0], 4 * penalty)[0]
    return {_SHARES: (confidence * shares).float()}, dict(zip(ways, shares.tolist(), strict=True))


def _recent_experts(trained: TrainedRun) -> dict[int, str]:
    """The recent experts by their source's index, less any that had under half the usual rows.

    The data may end anywhere in a period, and the backtests do not speak for such an expert.
    """
    experts, sizes = trained.experts(), trained.setup.task.sizes
    recent = range(len(sizes) - len(experts), len(sizes))
    usual = np.median(sizes[recent.start :])
    return {k: expert for k, expert in zip(recent, experts, strict=True) if sizes[k] >= usual / 2}


def _one_class_period(trained: TrainedRun) -> str | None:
    """The reason that the experts are unsafe, if they are. A backtest's own experts cannot tell."""
    store, training = trained.setup.sources.store, trained.setup.sources.training
    for source in _recent_experts(trained):
        if len(np.unique(store.labels[training[source]])) == 1:
            name = store.domains[source].name
            return f"period {name} has one class, so its expert may forget the others"
    return None


def _mixture(
    trained: TrainedRun, ahead: Sequence[float], shares: Tensor, changes: Weights
) -> Mixture:
    """A mixture of the first candidates in these shares, from the newest source on.

    Earlier times get the plain average.
    """
    snapshots, experts = trained.snapshots(), _recent_experts(trained)
    times = trained.setup.task.times
    known = [times[source] for source in experts]

    def coefficients(candidate: Candidate) -> Tensor:
        plain = np.eye(1, 1 + len(experts))
        now, later = (candidate.coefficients(known, at) for at in (times[-1:], ahead))
        return torch.from_numpy(np.vstack([plain, now, later]))

    of_each = torch.stack([coefficients(candidate) for candidate in CANDIDATES[: len(shares)]])
    rows = torch.einsum("m,mtk->tk", shares, of_each).numpy()
    # The first column is the average's share, which its snapshots divide equally.
    of_snapshots = np.repeat(rows[:, :1] / len(snapshots), len(snapshots), axis=1)
    schedule = Schedule([*times[-2:], *ahead], np.hstack([of_snapshots, rows[:, 1:]]))
    return Mixture([*snapshots, *experts.values()], schedule, changes=changes)


def _notes(
    trained: TrainedRun,
    periods: int,
    result: Backtest[NetworkFold],
    obstacle: str | None,
    ways: dict[str, float],
) -> dict[str, Any]:
    """The reason for the blend in words, and each candidate's gain over the plain average."""
    store, folds, shares = trained.setup.sources.store, result.folds, result.shares
    ends = [store.domains[n - 1].name for n in sorted(trained.needs.origins)]
    test = (
        f"when training stopped at {' and at '.join(ends)} and the next "
        f"{'period was' if periods == 1 else f'{periods} periods were'} predicted"
    )
    plain = torch.eye(len(shares))[0]
    by_name = {each.name: share for each, share in zip(CANDIDATES, shares.tolist(), strict=False)}
    if obstacle:
        reason = f"Kept the plain average: {obstacle}."
    elif shares[0] == 1:
        reason = f"Kept the plain average: no blend did clearly better {test}."
    else:
        ratio = log_of_loss_ratio(folds, shares, plain).exp()
        reason = (
            f"Blended {describe_shares(by_name)}. "
            f"That had {ratio:.2f} times the plain average's loss {test}."
        )
    if ways:
        reason += f" Time goes in as {describe_shares(ways)}."

    scores = [fold.scores() for fold in folds]
    candidates = []
    for index, (name, share) in enumerate(by_name.items()):
        gain, error = mean_gain(folds, [each[index] - each[0] for each in scores])
        candidates.append(
            {"candidate": name, "share": share, "gain": gain, "standard_error": error}
        )
    return {
        "reason": reason,
        "chosen": CANDIDATES[int(shares.argmax())].name,
        "backtest": candidates,
        **({"ways": ways} if ways else {}),
    }


def describe_shares(shares: dict[str, float]) -> str:
    """The shares of 5 % or more in words, largest first."""
    largest = sorted(shares.items(), key=lambda pair: -pair[1])
    return "; ".join(f"{name} ({share:.0%})" for name, share in largest if share >= 0.05)
