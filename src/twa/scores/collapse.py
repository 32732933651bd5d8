"""Plain words for a mixture that is none: a collapsed selector, or snapshots that are alike."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

_ALIKE_BELOW = 1.0
"""Disagreement, in percent. It bounds how far the accuracies of two snapshots can differ."""
_COLLAPSED_BELOW = 2.0
_FEWEST_TO_COLLAPSE = 4


def faults(seeds: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Each fault of one method's metrics, with its figures.

    Experts are left out, because choosing one of them is their purpose.
    """
    # Metrics of the first release lack these keys.
    if not seeds or any(metrics.get("disagreement") is None for metrics in seeds):
        return {}
    members = seeds[0]["members"]
    if not all(member.startswith("snapshots/") for member in members):
        return {}
    found = {}
    if (differ := fmean(metrics["disagreement"] for metrics in seeds)) < _ALIKE_BELOW:
        found["the snapshots are all alike"] = (
            f"two of them disagree on {differ:.1f}% of held-out samples"
        )
    mixed = fmean(metrics["effective_snapshots"] for metrics in seeds)
    if mixed < _COLLAPSED_BELOW and len(members) >= _FEWEST_TO_COLLAPSE:
        found["the selector has collapsed"] = f"it mixes {mixed:.1f} of {len(members)} snapshots"
    return found
