"""A finished report, for a terminal, a file or a notebook."""

import html
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from twa.fit.report import metrics
from twa.fit.report.wording import Conclusion, figure
from twa.system.files import write_text
from twa.system.page import page_text


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """A report's findings, page and tables. It prints as its verdict, and shows in a notebook."""

    findings: Sequence[Conclusion]
    html: str
    scores: pd.DataFrame
    predictions: pd.DataFrame | None = None
    """The predictions on the holdout, in the report of a fit."""
    is_refit_due: bool | None = None
    """Whether the new rows call for a refit, or None if they cannot tell."""
    notes: Sequence[str] = ()
    """Notes on how the rows were read."""

    def __repr__(self) -> str:
        return "\n".join(map(str, self.findings))

    def for_terminal(self, width: int | None) -> str:
        """The findings as wrapped text. With no `width`, as in a log, each keeps to one line."""
        if width is None:
            return str(self)
        return "\n\n".join(textwrap.fill(str(finding), width) for finding in self.findings)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page, which is one file that needs no network."""
        write_text(Path(path), self.html)

    def _repr_html_(self) -> str:
        """The page in a frame, so that its styles and the notebook's stay apart."""
        return (
            f'<iframe sandbox srcdoc="{html.escape(self.html)}" title="Report" '
            'style="width: 100%; height: 48rem; border: 0"></iframe>'
        )


def page(template: str, title: str, **values: Any) -> str:
    folder = Path(__file__).with_name("templates")
    helpers = {"figure": figure, "shown": _shown, "titles": metrics.TITLES}
    return page_text(folder / template, title, **helpers, **values)


def _shown(key: str, score: float) -> str:
    if not figure(score):
        return ""
    if key in metrics.SHARES:
        return f"{score:.1%}"
    return f"{score:.3f}" if key in ("auc", "average_precision") else figure(score)
