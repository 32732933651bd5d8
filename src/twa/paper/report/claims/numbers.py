"""The numbers that the paper's running text quotes, as LaTeX macros."""

from collections.abc import Mapping
from typing import Literal

from twa.paper.report.claims.measures import Evidence, Measure
from twa.paper.report.latex import escaped
from twa.paper.report.measurements import Measurements
from twa.settings.base import Strict, Whole

UNFINISHED = "??"


class Number(Strict):
    """A quoted number: the minimum or maximum of a measure's findings."""

    about: str
    reported: str
    measure: Measure
    take: Literal["min", "max"] = "max"
    decimals: Whole = 1

    def formatted(self, evidence: Evidence) -> str:
        """The number as text, or `??` while any finding is missing, which could be the extreme."""
        if not evidence.is_complete:
            return UNFINISHED
        values = [finding.value for finding in evidence.findings if finding.value is not None]
        return f"{(min if self.take == 'min' else max)(values):z.{self.decimals}f}"


def to_macros(numbers: Mapping[str, Number], outputs: Mapping[str, Measurements]) -> str:
    """The content of numbers.tex."""
    lines = [f"% Measured values. {UNFINISHED} stands for one whose results have not all finished."]
    departs = False
    for name, number in numbers.items():
        evidence = number.measure.evidence(outputs)
        text = number.formatted(evidence)
        remark = f"{number.about} Reported: {number.reported}."
        if evidence.is_complete and evidence.departs:
            remark, departs = f"{remark} Measured on other settings or data.", True
        body = rf"\ensuremath{{{text}}}" if evidence.is_complete else rf"\textbf{{{text}}}"
        lines += [f"% {' '.join(remark.split())}", rf"\newcommand{{\twa{name}}}{{{body}}}"]
    caveat = "Some of these figures come from other settings or data than the paper's."
    lines += [
        "% Empty if every value above is from the paper's settings and data.",
        rf"\newcommand{{\twaCaveat}}{{{escaped(caveat) if departs else ''}}}",
    ]
    return "\n".join(lines) + "\n"
