"""What every measure of a claim gives, and what they have in common."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from twa.paper.report.measured import Measured, standard_error
from twa.settings.base import Strict


@dataclass(frozen=True)
class Finding:
    label: str
    value: float | None = None
    """None until everything behind it has finished."""
    error: float | None = None
    """The standard error, if there is enough data for one."""
    reported: float | None = None
    faults: Sequence[str] = ()
    """Why the results behind it show little of averaging."""
    departs: bool = False
    """Whether it is finished, on other settings or data than the paper's."""

    @classmethod
    def over_seeds(
        cls,
        label: str,
        values: Sequence[float],
        reported: float | None = None,
        faults: Sequence[str] = (),
    ) -> "Finding":
        mean = fmean(values) if values else None
        return cls(label, mean, standard_error(values), reported, faults)


@dataclass(frozen=True)
class Evidence:
    findings: Sequence[Finding]
    is_whole: bool
    """Whether nothing that it rests on is absent, narrowed or unfinished."""

    @property
    def departs(self) -> bool:
        return any(finding.departs for finding in self.findings)


class BaseMeasure(Strict):
    of: tuple[str, ...]
    """The tables or figures that it reads, as in `tables/clear10`."""

    def quantity(self) -> str:
        """What it measures, as the subject of a sentence."""
        raise NotImplementedError

    def findings(self, measured: Measured) -> Iterator[Finding]:
        raise NotImplementedError

    def departs(self, measured: Measured) -> bool:
        return measured.departs()

    def evidence(self, outputs: Mapping[str, Measured]) -> Evidence:
        """Its findings in whichever of its tables and figures the report has."""
        findings: list[Finding] = []
        is_whole = all(name in outputs for name in self.of)
        for measured in (outputs[name] for name in self.of if name in outputs):
            found = list(self.findings(measured))
            finished = [finding.value is not None for finding in found]
            departs = any(finished) and self.departs(measured)
            findings += [replace(f, departs=departs and f.value is not None) for f in found]
            is_whole &= bool(found) and all(finished) and not measured.spec.narrowed
        return Evidence(findings, is_whole)
