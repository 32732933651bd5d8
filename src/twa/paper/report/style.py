"""The sizes, colours and bands that the paper's figures share."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from twa.system.style import MARKERS

TEXT_WIDTH, HALF_WIDTH = 5.5, 2.7
"""The widths in inches of a figure across the page, and of one of two side by side."""

FALLBACK_COLOUR = "C6"
"""A colour that none of ERM's usual strategies has."""
_STRATEGIES = ("swad", "best", "uniform", "twa-e", "twa", "last")


def line_style(method: str, position: int) -> dict[str, Any]:
    """A method's colour and marker: fixed for ERM's usual strategies, and else by position."""
    algorithm, strategy = (part.partition("+")[0] for part in method.split("/"))
    if algorithm == "erm" and strategy in _STRATEGIES:
        index = _STRATEGIES.index(strategy)
        return {"color": f"C{index}", "marker": MARKERS[index]}
    index = (position + len(_STRATEGIES)) % len(MARKERS)
    return {"color": f"C{index}", "marker": MARKERS[index], "linestyle": "--"}


def error_band(axes: Axes, x: pd.Series, y: pd.Series, spread: pd.Series, colour: str) -> None:
    """Shade y ± spread. An unknown spread, as of one seed, shades nothing."""
    width = spread.astype(float).fillna(0)
    axes.fill_between(x, y - width, y + width, color=colour, alpha=0.18, linewidth=0)


def shade_future(axes: Axes) -> None:
    axes.set_facecolor("0.95")
