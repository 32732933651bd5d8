"""Bounded minimisation by L-BFGS-B from many random starts."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, minimize

from twa.paper.toy.problem import Floats
from twa.settings.toy import ToySelection


def search(
    objective: Callable[[Floats], tuple[float, Floats]],
    lower: Floats,
    upper: Floats,
    settings: ToySelection,
    random: np.random.Generator,
) -> tuple[Floats, float]:
    """The best point found, and its value. `objective` gives a value and its gradient."""
    # The one unbounded parameter is a phase in turns, so 0 to 1 holds all of its values.
    box = np.nan_to_num(lower, neginf=0.0), np.nan_to_num(upper, posinf=1.0)
    best, least = box[0], np.inf
    for restart in range(settings.restarts):
        start = random.uniform(*box)
        if restart and random.random() < settings.blend_probability:
            start += random.random() * (best - start)
        found = minimize(objective, start, method="L-BFGS-B", jac=True, bounds=Bounds(lower, upper))
        if found.fun < least:
            best, least = found.x, found.fun
    return best, float(least)
