"""The settings of the flatness Monte-Carlo (appendix D.6), and of its jobs."""

from typing import Annotated

from pydantic import Field, field_validator

from twa.layout import Result
from twa.settings.base import Count, NonNegative, Strict
from twa.settings.specs import ResultSpec, Spec


class Flatness(Strict):
    radii: Annotated[tuple[NonNegative, ...], Field(min_length=1)] = tuple(range(0, 61, 5))
    trials: Count = 50
    trials_per_job: Count = 10
    """It changes no result. A job holds one copy of the weights for each of its trials."""

    @field_validator("radii")
    @classmethod
    def _in_order(cls, radii: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(radii)))


class TrialsSpec(ResultSpec):
    """The trials from `first` to `last`, counted from 1."""

    radii: tuple[float, ...]
    first: int
    last: int

    @property
    def folder(self) -> str:
        return trials_folder(self.result, self.first, self.last)


class FlatnessSpec(Spec):
    result: Result
    versions: dict[str, str]
    """A digest of the settings behind each file of trials."""

    @property
    def folder(self) -> str:
        return f"{self.result.folder}/flatness"


def trials_folder(result: Result, first: int, last: int) -> str:
    return f"{result.folder}/flatness/trials{first}-{last}"
