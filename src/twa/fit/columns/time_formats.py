"""The choice of a time column's format: the one that fits nearly all cells.

If several fit and give different times, the user is asked.
"""

import re
import time
from datetime import datetime

import numpy as np

from twa.errors import UserError
from twa.fit.columns.dates import NUMERIC, YEAR, TimeCells
from twa.fit.reading.table import Floats, Mask

ORDERS = {
    "day-first": ("%d-%m-%Y", "%d-%m-%y", "%d-%b-%y", "%d%m%Y", "%d%m%y"),
    "month-first": ("%m-%d-%Y", "%m-%d-%y", "%b-%d-%y", "%m%d%Y", "%m%d%y"),
    "year-first": ("%y-%m-%d", "%Y%m%d", "%y%m%d"),
}
_MONTHS = ("%Y-%m", "%m-%Y", "%b-%Y", "%Y-%b", "%b-%y", "%y-%b", "%m-%y", "%y-%m", "%Y%m", "%m%Y")
_CANDIDATES = (
    *("year", "epoch", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%y%m", "%m%y", *_MONTHS),
    *(pattern for patterns in ORDERS.values() for pattern in patterns),
)
_WEEKS_AND_DAYS = ("%V-%Y", "%V%Y", "%V-%y", "%V%y", "%Y-%V", "%Y%V", "%j-%Y", "%j%Y")
"""Weeks and days of the year. Too many numbers fit them, so they are offered and never chosen."""
_NEARLY_ALL = 0.95

_Readings = dict[str, Floats]
"""The sample's instants under each of several formats."""


def format_of(sample: TimeCells, given: str | None, usual: str | None, name: str) -> str:
    """The format of the column `name`. `given` is the user's, and `usual` that of earlier data."""
    if expected := _expected_format(sample, given, usual):
        return expected
    readings = {format: _plausible_instants(sample, format) for format in _CANDIDATES}
    fitting = [format for format, instants in readings.items() if _fits(instants)]
    if given and given != "date":
        # An order of day and month also allows a column that has months alone.
        fitting = [format for format in fitting if given in ORDERS and format in _MONTHS]
    elif "year" in fitting and _range_without_tails(sample.numbers) < 12:
        fitting = [format for format in fitting if format != "%y%m"]  # Such as 2001 to 2012.
    elif not fitting and _is_plain_numbers(sample, readings):
        _ask_if_rivalled(sample, name, "number", _week_or_day_rival(sample, "number"))
        return "number"
    if not fitting:
        return _format_of_mixed(sample, given, name, readings)
    return _sole_format(sample, name, {format: readings[format] for format in fitting})


def _expected_format(sample: TimeCells, given: str | None, usual: str | None) -> str | None:
    """The given or usual format if it fits, or else `date` if that does."""
    for expected in filter(None, [given or usual, "date"]):
        readings = {format: sample.read(format) for format in ORDERS.get(expected, [expected])}
        best = _most_read(readings)
        # Any number fits these three, so the format of earlier data must also give likely years.
        needs_likely_years = best in ("year", "epoch", "excel") and not given
        if needs_likely_years and not within(readings[best], 1500, 2200).any():
            continue
        if _fits(readings[best]):
            return best
    return None


def _plausible_instants(sample: TimeCells, format: str) -> Floats:
    """The sample's instants, where bare digits count only in likely years or in the year 9999."""
    if format in ("%y%m", "%m%y") and not _has_four_digits(sample):
        return np.full(len(sample.numbers), np.nan)
    instants = sample.read(format)
    first, end = {"year": (1500, 2200), "epoch": (1979.5, 2103)}.get(format, (1800, 2200))
    is_likely = within(instants, first, end) | within(instants, 9998, 10_001)
    return np.where(is_likely | np.isnan(sample.numbers), instants, np.nan)


def _is_plain_numbers(sample: TimeCells, readings: _Readings) -> bool:
    """Whether the cells are numbers, and not a damaged column of which half are dates."""
    # Most tenths from 10.1 on fit %y-%m, so that format says nothing.
    shares = [_share_read(instants) for format, instants in readings.items() if format != "%y-%m"]
    return max(shares) < 0.5 and _fits(sample.numbers)


def _format_of_mixed(sample: TimeCells, given: str | None, name: str, readings: _Readings) -> str:
    """The format of a column that none fits. Cells that need none are set aside."""
    is_evident = np.isfinite(sample.read_singly())
    if is_pattern(given) or _fits(sample.numbers) or not is_evident.any():
        raise _unreadable(sample, name, given, readings)
    if is_evident.mean() >= _NEARLY_ALL and not given:
        return "date"
    if is_evident.all():
        return ORDERS.get(given or "", ["date"])[0]
    format = format_of(sample.only(np.flatnonzero(~is_evident)), given, None, name)
    if format in NUMERIC:
        raise _unreadable(sample, name, given, readings)
    return format


def is_pattern(given: str | None) -> bool:
    """Whether the user has said exactly how every cell is spelled."""
    return given is not None and given not in (*ORDERS, "date")


def read_odd_cells(cells: TimeCells, format: str) -> Floats:
    """Cells that do not fit their column's format, if they can be read in only one way."""
    instants = cells.read_singly()
    if format != "date":
        return instants
    orders = (cells.read(patterns[0]) for patterns in ORDERS.values())
    *_, second, best = sorted(orders, key=_share_read)
    is_clear = _share_read(best) > _share_read(second)
    return np.where(np.isnan(instants), best, instants) if is_clear else instants


def _unreadable(sample: TimeCells, name: str, given: str | None, readings: _Readings) -> UserError:
    nearest = ORDERS.get(given, [given])[0] if given else _most_read(readings)
    example = sample.text_at(int(np.isnan(sample.read(nearest)).argmax()))[:80]
    what = f"do not fit --time-format {given}" if given else "cannot be read as times"
    return UserError(
        f"Too many cells of '{name}' {what}, such as '{example}'. "
        "Describe them with --time-format, as in '%d/%m/%Y %H:%M' or number."
    )


def _sole_format(sample: TimeCells, name: str, fitting: _Readings) -> str:
    """The first format that is not far-fetched. Raises if another gives other times."""
    chosen, *others = [
        format
        for format, instants in fitting.items()
        if not any(_is_far_fetched(instants, other) for other in fitting.values())
    ]
    if flag_for(chosen) == "day-first" and _is_month_after_month(fitting[chosen]):
        return chosen
    rivals = [format for format in others if np.nanmax(abs(fitting[format] - fitting[chosen])) != 0]
    rivals += _yearless_rival(sample, chosen) + _week_or_day_rival(sample, chosen)
    _ask_if_rivalled(sample, name, chosen, rivals)
    return chosen


def _ask_if_rivalled(sample: TimeCells, name: str, format: str, rivals: list[str]) -> None:
    if not rivals:
        return
    flags = " or ".join(f"--time-format {flag_for(each)}" for each in [format, *rivals])
    legend = " %V is the week of the year." if "%V" in flags else ""
    raise UserError(
        f"The times in '{name}', such as '{sample.text_at(0)}', can be read in more than one "
        f"way. Say which with {flags}.{legend}"
    )


def _is_far_fetched(instants: Floats, other: Floats) -> bool:
    """Whether days seem misread as years: they reach the future, and lie much further apart."""
    is_scattered = _range_without_tails(instants) > 2 * _range_without_tails(other)
    return is_scattered and _reaches_the_future(instants) and not _reaches_the_future(other)


def _is_month_after_month(instants: Floats) -> bool:
    """Whether these are the first of every month for over a year, rather than days of January."""
    days = np.unique(instants[np.isfinite(instants)].astype("M8[s]").astype("M8[D]"))
    months = days.astype("M8[M]")
    return len(days) > 12 and bool((days == months).all() and (np.diff(months) == 1).all())


def _reaches_the_future(instants: Floats) -> bool:
    return bool(np.mean(instants > time.time() + YEAR) > 1 - _NEARLY_ALL)


def _yearless_rival(sample: TimeCells, format: str) -> list[str]:
    """The format in which two digits beside a month are a day or part of a number, if it fits."""
    if not re.fullmatch("%[bm]-?%y|%y-?%[bm]", format):
        return []
    if _fits(sample.numbers):
        return ["number"]
    if _is_in_usual_years(sample.read(format), format).all():
        return []
    with_days = format.replace("y", "d")
    return [with_days] if _share_read(sample.read(with_days)) > 0.9 else []


def _week_or_day_rival(sample: TimeCells, format: str) -> list[str]:
    """The first reading as weeks or days of the year that would put the rows elsewhere."""
    if np.mean(sample.numbers < 1e7) < _NEARLY_ALL:  # Those have at most seven digits.
        return []
    chosen = sample.read(format)
    for rival in _WEEKS_AND_DAYS:
        if rival == "%V%y" and not _has_four_digits(sample):
            continue
        instants = sample.read(rival)
        fit_both = _is_in_usual_years(instants, rival) & np.isfinite(chosen)
        in_chosen_order = instants[fit_both][np.argsort(chosen[fit_both])]
        # Half is enough, since a spreadsheet saves 13.2020 as 13.202.
        if fit_both.mean() > 0.5 and (np.diff(in_chosen_order) < 0).any():
            return [rival]
        # As fractions of a year, 2020.01 to 2020.52 keep their order but fill only half of it.
        if (format, rival) == ("year", "%Y-%V") and fit_both.mean() >= _NEARLY_ALL:
            return [rival]
    return []


def is_half_swapped(sample: TimeCells, format: str) -> bool:
    """Whether a spreadsheet in the other order converted 03/01/2022, and left 13/01/2022 alone."""
    if flag_for(format) not in ("day-first", "month-first") or "%b" in format:
        return False
    instants = sample.read(format)
    is_read = np.isfinite(instants)
    moments = instants[is_read].astype("M8[s]")
    is_up_to_12th = moments - moments.astype("M8[M]") < np.timedelta64(12, "D")
    is_converted = np.isfinite(sample.read("date"))[is_read]
    if min(is_converted.sum(), (~is_converted).sum()) <= (1 - _NEARLY_ALL) * len(moments):
        return False
    converted_are_early = is_up_to_12th[is_converted].mean() >= _NEARLY_ALL
    others_are_late = (~is_up_to_12th[~is_converted]).mean() >= _NEARLY_ALL
    return bool(converted_are_early and others_are_late)


def within(instants: Floats, first_year: float, end_year: float) -> Mask:
    """The instants between these years. The start has slack, since `YEAR` is only a mean."""
    return ((first_year - 1970.01) * YEAR < instants) & (instants < (end_year - 1970) * YEAR)


def flag_for(format: str) -> str:
    """The value of --time-format that names this format."""
    return next((order for order in ORDERS if format in ORDERS[order]), format)


def _is_in_usual_years(instants: Floats, format: str) -> Mask:
    """The instants in usual years, of which %y has fewer: two digits are easily something else."""
    return within(instants, 2002 if "%y" in format else 1900, datetime.now().year + 2)


def _has_four_digits(sample: TimeCells) -> bool:
    return bool((sample.numbers >= 1000).any())


def _share_read(values: Floats) -> float:
    return float(np.isfinite(values).mean())


def _fits(values: Floats) -> bool:
    return _share_read(values) >= _NEARLY_ALL


def _most_read(readings: _Readings) -> str:
    return max(readings, key=lambda format: _share_read(readings[format]))


def _range_without_tails(values: Floats) -> float:
    return float(np.ptp(np.nanquantile(values, [0.05, 0.95])))
