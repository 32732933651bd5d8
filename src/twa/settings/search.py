"""A search over settings, and the trials that it stands for."""

import itertools
import math
import random
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from twa.settings.base import Count, Strict

STRATEGY_SECTIONS = ("selector", "strategy")
_SECTIONS = ("training", "model", "algorithm", "recording", *STRATEGY_SECTIONS)


class Range(Strict):
    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("a range needs low < high, and with log also 0 < low")
        return self

    def drawn(self, share: float) -> float:
        """A random value in the range. It is whole if both ends are."""
        low, high = (math.log(end) if self.log else end for end in (self.low, self.high))
        value = math.exp(low + share * (high - low)) if self.log else low + share * (high - low)
        is_whole = isinstance(self.low, int) and isinstance(self.high, int)
        return round(value) if is_whole else float(f"{value:.3g}")


class SearchSettings(Strict):
    search: dict[str, Annotated[list[Any], Field(min_length=1)] | Range] = Field(
        default_factory=dict
    )
    """For each setting, such as `training.lr`, its values or their range."""
    trials: Count | None = None
    """How many are drawn. Without it, the lists are a grid."""
    choose_by: Literal["validation", "backtest"] = "validation"

    @model_validator(mode="after")
    def _is_searchable(self) -> Self:
        if not self.search and self.model_fields_set & {"trials", "choose_by"}:
            raise ValueError("trials and choose_by need a search")
        for key, values in self.search.items():
            if key.partition(".")[0] not in _SECTIONS or key.count(".") != 1:
                raise ValueError(f"search for SECTION.KEY in {', '.join(_SECTIONS)}, not '{key}'")
            if key == "training.validation":
                raise ValueError("trials must share training.validation to be compared")
            if isinstance(values, Range) and not self.trials:
                raise ValueError(f"the range of '{key}' needs a number of trials")
        if len({key.partition(".")[0] in STRATEGY_SECTIONS for key in self.search}) > 1:
            raise ValueError(
                "search the training's and the strategy's settings in two variants, as in "
                "erm+first/twa+second"
            )
        return self

    def points(self) -> list[dict[str, Any]]:
        """Each trial's values. Asking for more trials leaves the earlier ones as they were."""
        lists = [values for values in self.search.values() if isinstance(values, list)]
        if len(lists) < len(self.search):
            return [
                {key: self._drawn(key, k) for key in self.search} for k in range(self.trials or 0)
            ]
        grid = [dict(zip(self.search, each, strict=True)) for each in itertools.product(*lists)]
        if self.trials:
            grid.sort(key=lambda point: random.Random(repr(point)).random())
        return grid[: self.trials] if self.search else []

    def _drawn(self, key: str, trial: int) -> Any:
        share, values = random.Random(f"{key} {trial}").random(), self.search[key]
        return (
            values.drawn(share) if isinstance(values, Range) else values[int(share * len(values))]
        )


def as_layer(point: dict[str, Any]) -> dict[str, dict[str, Any]]:
    layer: dict[str, dict[str, Any]] = {}
    for key, value in point.items():
        section, name = key.split(".")
        layer.setdefault(section, {})[name] = value
    return layer
