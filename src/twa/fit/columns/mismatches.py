"""Warnings on a column whose new rows plainly differ in kind from those of fitting."""

import numpy as np

from twa.data.encoding import ColumnFacts
from twa.fit.reading.table import Floats, Mask

_FAR = 2
"""The distance from a column's range, in widths of that range, that draws a warning."""
_ENOUGH_ROWS, _ENOUGH_VALUES = 20, 5
_MORE_GAPS = 0.4
_OTHER_UNIT = 10
"""The factor by which nearly all numbers must differ in size from the usual one."""


def mostly_empty(column: ColumnFacts, is_gap: Mask) -> list[str]:
    name = column["name"]
    if column["kind"] == "number" and is_gap.all():
        return [f"The column '{name}' is all gaps, so the predictions do without it."]
    # Models of earlier releases know only whether a column of numbers had any gaps.
    before = column.get("gap_share", float(column.get("gaps", True)))
    if len(is_gap) < _ENOUGH_ROWS or is_gap.mean() <= max(0.5, before + _MORE_GAPS):
        return []
    return [
        f"The column '{name}' is empty in {is_gap.mean():.0%} of the rows, and was in {before:.0%} "
        "at fitting. Do not rely on their predictions."
    ]


def far_outside(column: ColumnFacts, values: Floats) -> list[str]:
    """A note on numbers for which the model has no evidence, if there are any."""
    if not column.get("linear"):  # It had one value, so the model does not look at it.
        return []
    # Models of earlier releases have no range. This one holds 99 % of any column.
    mean, deviation = column["linear"]
    centre = mean + column.get("origin", 0)
    low, high = column.get("range", (centre - 10 * deviation, centre + 10 * deviation))
    reach = _FAR * (high - low)
    far = values[(values < low - reach) | (values > high + reach)]
    if not len(far):
        return []
    return [
        f"The column '{column['name']}' is far outside the range that the model knows, "
        f"{low:.10g} to {high:.10g}, in {len(far):,} of {len(values):,} rows, such as "
        f"{far[0]:.10g}. Do not rely on their predictions."
    ]


def in_another_unit(column: ColumnFacts, values: Floats) -> list[str]:
    """A note, if the numbers are within the known range but nearly all of another size."""
    sizes, usual = np.abs(values[np.abs(values) > 0]), column.get("magnitude")
    if not usual or len(sizes) < _ENOUGH_ROWS or len(np.unique(sizes)) < _ENOUGH_VALUES:
        return []
    small, middle, large = np.quantile(sizes, [0.1, 0.5, 0.9])
    if large * _OTHER_UNIT > usual > small / _OTHER_UNIT:
        return []
    return [
        f"The column '{column['name']}' may be in another unit: its usual size was {usual:.3g} at "
        f"fitting, and is now {middle:.3g}. Do not rely on the predictions."
    ]
