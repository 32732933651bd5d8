"""What a saved model remembers of its rows and its holdout, so that later rows can be judged."""

import json
from dataclasses import asdict, dataclass

from pydantic import TypeAdapter

from twa.fit.report.drift import Spread
from twa.fit.report.noise import Level


@dataclass(frozen=True)
class Record:
    promise: Level
    """On the holdout, up to the age at which a refit was advised. So are the `scores`."""
    scores: dict[str, float]
    importance: dict[str, float]
    constant: list[float]
    """The best single output for the rows that it was trained on."""
    sought: int | None
    weight: str | None
    """The column that said how much each row counts."""
    columns: dict[str, Spread]
    labels: Spread
    predictions: Spread
    """The saved model's own, for rows of its latest periods that were kept out of training."""

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Record":
        return TypeAdapter(Record).validate_python(json.loads(text))
