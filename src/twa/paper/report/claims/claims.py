"""The paper's claims, and the one rule that judges them."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import model_validator

from twa.paper.report.claims.measures import Evidence, Finding, Measure
from twa.settings.base import Strict

Verdict = Literal["supported", "not supported", "cannot tell", "not yet run"]


class Claim(Strict):
    """A claim of the paper, with the measure and the thresholds that test it."""

    says: str
    where: str
    measure: Measure
    positive: bool | None = None
    """Whether each finding must, or must not, exceed twice its standard error."""
    at_least: float | None = None
    at_most: float | None = None
    no_stand_in: str | None = None
    """The reason, if any, why only the paper's own settings and data can test the claim."""

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if not self._conditions():
            raise ValueError("a claim needs positive, at_least or at_most")
        return self

    def rule(self) -> str:
        """The claim's test, as a sentence."""
        return f"Supported if {self.measure.quantity()} {' and '.join(self._conditions())}."

    def _conditions(self) -> list[str]:
        verb = "exceeds" if self.positive else "does not exceed"
        wording = [
            (self.positive, f"{verb} twice its standard error"),
            (self.at_least, f"is at least {self.at_least or 0:g}"),
            (self.at_most, f"is at most {self.at_most or 0:g}"),
        ]
        return [words for setting, words in wording if setting is not None]

    def holds(self, finding: Finding) -> bool | None:
        """Whether a finding meets the rule.

        None if it is unfinished, is inconclusive, or needs a standard error and has none.
        """
        return None if self.why_inconclusive(finding) else self._meets_rule(finding)

    def why_inconclusive(self, finding: Finding) -> str | None:
        """The reason, if any, why a finding at other settings than the paper's cannot decide."""
        if not finding.departs:
            return None
        if self.no_stand_in:
            return self.no_stand_in
        if self._meets_rule(finding) is not False:
            return None
        if finding.faults:
            return " and ".join(finding.faults)
        value, error, reported = finding.value, finding.error, finding.reported
        if self.positive and value is not None and error and reported:
            is_ambiguous = value - 2 * error <= 0 < reported <= value + 2 * error
            return "the noise covers both zero and the reported value" if is_ambiguous else None
        return None

    def _meets_rule(self, finding: Finding) -> bool | None:
        if finding.value is None:
            return None
        if self.positive is not None:
            if finding.error is None:
                return None
            # Rounding keeps two equal accuracies from differing in their last bits.
            if (round(finding.value - 2 * finding.error, 9) > 0) != self.positive:
                return False
        too_low = self.at_least is not None and finding.value < self.at_least
        too_high = self.at_most is not None and finding.value > self.at_most
        return not (too_low or too_high)


@dataclass(frozen=True)
class JudgedClaim:
    """A claim with its evidence."""

    claim: Claim
    evidence: Evidence

    @property
    def outcomes(self) -> list[bool | None]:
        return [self.claim.holds(finding) for finding in self.evidence.findings]

    @property
    def inconclusive_reasons(self) -> list[str]:
        return list(
            dict.fromkeys(filter(None, map(self.claim.why_inconclusive, self.evidence.findings)))
        )

    @property
    def verdict(self) -> Verdict:
        """The overall verdict: one failed finding refutes the claim, and support needs them all."""
        if False in self.outcomes:
            return "not supported"
        if self.inconclusive_reasons:
            return "cannot tell"
        return "supported" if self.evidence.is_complete and all(self.outcomes) else "not yet run"
