"""What a saved model remembers of its rows and its holdout, so that later rows can be judged."""

import json
from dataclasses import asdict, dataclass

from pydantic import TypeAdapter

from twa.fit.report.drift import Distribution
from twa.fit.report.noise import ErrorLevel


@dataclass(frozen=True)
class Record:
    """A summary of a model's training rows and holdout. Saved models hold the fields' names."""

    promise: ErrorLevel
    """The error on the holdout, up to the age at which a refit was advised."""
    scores: dict[str, float]
    """The scores on the same rows."""
    importance: dict[str, float]
    constant: list[float]
    """The best single output for the rows that it was trained on."""
    sought: int | None
    """The positive class, if there are two."""
    weight: str | None
    """The name of the column of sample weights."""
    columns: dict[str, Distribution]
    labels: Distribution
    predictions: Distribution
    """The saved model's predictions for the validation rows of its latest periods."""

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Record":
        return TypeAdapter(Record).validate_python(json.loads(text))
