"""The look that all figures share. The rest of it is in style.mplstyle."""

from pathlib import Path
from typing import Any

STYLE_FILE = Path(__file__).with_name("style.mplstyle")
TEXT_WIDTH = 5.5
"""Inches."""

_MARKERS = "osD^vPX*"
_STRATEGIES = ("swad", "best", "uniform", "twa-e", "twa", "last")


def line_style(method: str, position: int) -> dict[str, Any]:
    """ERM's usual strategies keep their colour from figure to figure; others go by position."""
    algorithm, strategy = (part.partition("+")[0] for part in method.split("/"))
    if algorithm == "erm" and strategy in _STRATEGIES:
        index = _STRATEGIES.index(strategy)
        return {"color": f"C{index}", "marker": _MARKERS[index]}
    index = (position + len(_STRATEGIES)) % len(_MARKERS)
    return {"color": f"C{index}", "marker": _MARKERS[index], "linestyle": "--"}
