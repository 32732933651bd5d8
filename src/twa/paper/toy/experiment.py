"""The toy stage: one seed's data and snapshots, and an experiment for each degree of selector."""

from typing import Any

import numpy as np

from twa.paper.toy.problem import Floats, linear_risks, sample, train_snapshots
from twa.paper.toy.selectors import Selectors, fit_selector, temporal_complexity
from twa.settings.toy import Toy, ToySpec
from twa.system import layout
from twa.system.files import write_json
from twa.system.logs import Progress
from twa.system.runtime import Runtime


def run(spec: ToySpec, runtime: Runtime) -> None:
    write_json(runtime.results / spec.folder / layout.TOY, experiment(spec))


def experiment(spec: ToySpec) -> dict[str, Any]:
    """The content of toy.json for one seed."""
    toy, past = spec.toy, spec.toy.data.past
    for_data, for_training = np.random.default_rng(spec.seed).spawn(2)
    x, y = sample(toy.data, for_data)
    snapshots = train_snapshots(x[:past], y[:past], toy.training, for_training)
    past_risks = linear_risks(x[:past], y[:past], snapshots)

    experiments = []
    progress = Progress(len(toy.selector.degrees), unit="degree")
    for degree in toy.selector.degrees:
        coefficients, complexity = _fit_and_measure(toy, degree, past_risks, spec.seed)
        outcome = _evaluate(coefficients @ snapshots, x, y, past)
        experiments.append({"degree": degree, "complexity": complexity, **outcome})
        progress.show(len(experiments))

    return {
        "seed": spec.seed,
        "settings": toy.model_dump(mode="json"),
        "notes": spec.notes,
        "x": x.tolist(),
        "y": y.astype(int).tolist(),
        "snapshots": snapshots.tolist(),
        "stationary": _evaluate(np.tile(snapshots.mean(axis=0), (len(x), 1)), x, y, past),
        "experiments": experiments,
    }


def _fit_and_measure(toy: Toy, degree: int, past_risks: Floats, seed: int) -> tuple[Floats, float]:
    """The fitted selector's coefficients at all times, and the complexity of its class."""
    times = np.arange(toy.data.past + toy.data.future) / toy.data.components
    selectors = Selectors.of_degree(degree, toy.training.snapshots, times, toy.selector)
    for_fit, for_complexity = np.random.default_rng([seed, degree]).spawn(2)
    fitted = fit_selector(selectors, past_risks, toy.selector, for_fit)
    complexity = temporal_complexity(selectors, past_risks, toy.tau, toy.selector, for_complexity)
    return selectors.coefficients(fitted[None])[0], complexity


def _evaluate(weights: Floats, x: Floats, y: Floats, past: int) -> dict[str, Any]:
    """The accuracies and losses of one linear model for each time, on that time's points."""
    margins = y * np.einsum("tnd,td->tn", x, weights)
    return {
        "weights": weights.tolist(),
        "accuracies": (100 * (margins > 0).mean(axis=1)).tolist(),
        "train_loss": -margins[:past].mean(),
        "test_loss": -margins[past:].mean(),
    }
