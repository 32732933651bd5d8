"""The toy's drifting mixture of Gaussians, and the linear snapshots trained on its past."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from twa.settings.toy import ToyData, ToyTraining

Floats = NDArray[np.float64]


def sample(settings: ToyData, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Points of shape (times, samples, 2), and their labels, +1 or -1."""
    count = settings.components
    times = np.arange(settings.past + settings.future)
    means = _on_circle(np.arange(count) / count)
    heading = _on_circle(np.polynomial.polynomial.polyval(times / count, settings.drift))
    probabilities = softmax(heading @ means.T / settings.temperature, axis=1)
    components = np.array([random.choice(count, settings.samples, p=row) for row in probabilities])
    y = random.choice([-1.0, 1.0], components.shape)
    return random.normal(y[..., None] * means[components], settings.noise), y


def _on_circle(turns: NDArray[np.floating]) -> Floats:
    return np.stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)], axis=-1)


def train_snapshots(
    x: Floats, y: Floats, settings: ToyTraining, random: np.random.Generator
) -> Floats:
    """Snapshots, oldest first, from the last steps of clipped SGD on the linear loss."""
    # As complex numbers the weights are scalars, so the loop is many times faster than on arrays.
    updates = settings.lr * (y * (x[..., 0] + 1j * x[..., 1])).ravel()
    weights = complex(*random.normal(0, settings.initial_std, 2))
    limit, iterates = settings.max_norm, []
    for update in random.choice(updates, settings.steps).tolist():
        weights += update
        if settings.clip == "coordinates":
            weights = complex(*(min(max(w, -limit), limit) for w in (weights.real, weights.imag)))
        elif (norm := abs(weights)) > limit:
            weights *= limit / norm
        iterates.append(weights)
    steps = np.sort(random.choice(settings.zone, settings.snapshots, replace=False))
    kept = np.array(iterates[-settings.zone :])[steps]
    return np.stack([kept.real, kept.imag], axis=-1)


def linear_risks(x: Floats, y: Floats, snapshots: Floats) -> Floats:
    """The mean of -y θ·x at each time (rows) for each snapshot (columns).

    The loss is linear in θ, so the risk of any mix of the snapshots is the same mix of a row.
    """
    return -(y[..., None] * x).mean(axis=1) @ snapshots.T
