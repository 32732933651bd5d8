"""SWAD's rule for the stretch of training in which validation loss is low."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal


@dataclass(frozen=True)
class Valley:
    case: Literal["never converged", "open", "closed"]
    segments: list[int]
    """The segments to average. The one at `start` may be listed twice, as in SWAD's own code."""
    start: int | None = None
    threshold: float | None = None

    def last(self, count: int) -> list[int]:
        """Its last `count` distinct segments."""
        return [segment for segment in self.segments if segment > self.segments[-1] - count]


def find_valley(losses: Sequence[float], converge: int, tolerance: int, ratio: float) -> Valley:
    """SWAD's flat valley. `losses[i]` is the validation loss at the end of segment i."""
    windows = range(len(losses) - converge + 1)
    start = next((i for i in windows if losses[i] <= min(losses[i : i + converge])), None)
    if start is None:
        return Valley("never converged", [len(losses) - 1])
    threshold = (1 + ratio) * fmean(losses[start : start + converge])

    earliest = start - (tolerance - converge)
    above = [i for i in range(max(earliest, 0), start) if losses[i] > threshold]
    segments = list(range(max(max(above, default=earliest - 1) + 2, 0), start + 1))
    segments.append(start)
    for index in range(start + 1, len(losses)):
        window = losses[index : index + tolerance]
        if min(window) > threshold:
            case: Literal["open", "closed"] = "closed" if len(window) == tolerance else "open"
            return Valley(case, segments, start, threshold)
        segments.append(index)
    return Valley("open", segments, start, threshold)
