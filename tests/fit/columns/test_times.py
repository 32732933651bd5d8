"""The time column gives the dates that were written, or a refusal: never others."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twa.errors import UserError
from twa.fit.columns.rows import read_rows
from twa.fit.columns.times import outlying_times, read_moment, read_times
from twa.fit.reading.description import Description, Reading
from twa.fit.reading.table import Sheet, Table

DAYS = pd.date_range("2022-01-01", "2023-12-19", freq="3D")
MONTHS = DAYS.to_period("M").start_time


def read(cells, usual=None, **flags):
    """Seconds, or NaN for a cell that was named and skipped, and the notes."""
    sheet = Sheet(Path("t.csv"), {"t": pa.chunked_array([list(cells)])}, np.arange(len(cells)) + 2)
    instants, format = read_times(Table([sheet]), "t", Reading(**flags), notes := [], usual)
    return np.where(outlying_times(instants, format), np.nan, instants), " ".join(notes)


def seconds(dates):
    return [date.replace(tzinfo=UTC).timestamp() for date in dates]


BY_DAY = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %B %Y", "%b %d, %Y", "%d%b%Y", "%G-W%V-%u"]
BY_DAY += [
    joint.join(f"%{k}" for k in order)
    for joint in ("/", ".", "-", "")
    for order in ("dmY", "mdY", "dmy", "mdy", "ymd")
]
BY_DAY += ["%-d/%-m/%Y", "%-m/%-d/%y", "%d-%b-%y", "%A, %d %B %Y", "%Y年%m月%d日"]
BY_MONTH = [
    "%Y-%m",
    "%m.%Y",
    "%m/%Y",
    "%Y.%m",
    "%b-%y",
    "%B %Y",
    "%Y%m",
    "%m%Y",
    "%YM%m",
    "%m/%y",
    "%m.%y",
    "%y%m",
]
BY_SECOND = ["%Y-%m-%dT%H:%M:%S+09:00", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%Y%m%d%H%M%S"]
BY_SECOND += ["%a %b %d %H:%M:%S CET %Y", "%Y%m%dT%H%M%SZ", "epoch", "milliseconds"]
SLIPS = ["", "0", "x", "9999-12-31", "1900-01-01", "99999999", "#VALUE!", "13/13/2020", "cut"]


def written(date, spelling):
    if factor := {"epoch": 1, "milliseconds": 1000}.get(spelling):
        return str(factor * round(seconds([date])[0]))
    return date.strftime(spelling)


@settings(max_examples=150)
@given(
    st.sampled_from(BY_DAY + BY_MONTH + BY_SECOND),
    st.datetimes(datetime(1985, 1, 1), datetime(2022, 1, 1)),
    st.sampled_from([9, 70, 800, 1500]),
    st.sampled_from([None, *SLIPS]),
)
def test_known_dates_are_given_or_refused(spelling, first, span, slip):
    dates = [(first + timedelta(days=span * k / 60)).replace(microsecond=0) for k in range(60)]
    if spelling not in BY_SECOND:
        dates = [datetime(d.year, d.month, 1 if spelling in BY_MONTH else d.day) for d in dates]
    cells, expected = [written(date, spelling) for date in dates], seconds(dates)
    if slip is not None:
        cells[30], expected[30] = cells[30][:3] + "#" if slip == "cut" else slip, np.nan
    try:
        found, _ = read(cells)
    except UserError as error:
        assert "--time-format" in str(error)  # noqa: PT017
    else:
        # 2001 to 2012 are years, although they could be the months of 2020.
        if spelling != "%y%m" or not (dates[3].year == dates[-4].year >= 2015):
            np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    "spelling", sorted(set(BY_DAY + BY_MONTH + BY_SECOND) - {"%Y.%m", "%m.%y", "%y%m", "%m%Y"})
)
def test_two_years_of_dates_need_no_flag(spelling):
    dates = MONTHS if spelling in BY_MONTH else DAYS
    assert read([written(date, spelling) for date in dates])[0].tolist() == seconds(dates)


@pytest.mark.parametrize(
    ("cells", "flags"),
    [
        ([*DAYS[DAYS.day < 13].strftime("%m/%d/%Y"), "13/01/2022"], "day-first or .* month-first"),
        (MONTHS.strftime("%Y.%m"), "year or .* %Y-%m"),
        (MONTHS.strftime("%y%m"), "%y%m or .* number"),
        (DAYS[:90].strftime("%b-%d"), "%b-%y or .* %b-%d"),
    ],
)
def test_several_readings_are_asked_about(cells, flags):
    with pytest.raises(UserError, match=f"more than one way.*{flags}"):
        read(cells)


@pytest.mark.parametrize(
    ("spelling", "odd"),
    [
        ("epoch", "1650000000000"),
        ("%Y%m%d", "0"),
        ("%Y-%m-%d", "9999-12-31"),
        ("%Y-%m-%d", "2022-03-32"),
    ],
)
def test_one_odd_cell_is_named_and_changes_no_other(spelling, odd):
    found, notes = read([odd, *(written(day, spelling) for day in DAYS)])
    np.testing.assert_array_equal(found, [np.nan, *seconds(DAYS)])
    assert f"'{odd}'; first: t.csv, line 2" in notes


@pytest.mark.parametrize("newest", [3, 100])
@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("%Y-%m-%d", "%Y-%-m-%-d"),
        ("%d/%m/%Y", "%-d/%-m/%Y"),
        ("%d/%m/%Y", "%d/%m/%y"),
        ("%m/%d/%y", "%m/%d/%Y"),
        ("%Y-%m-%d", "%d/%m/%Y"),
        ("%m/%d/%Y", "%d-%b-%y"),
        ("%Y-%m-%d", "%Y%m%d"),
    ],
)
def test_the_newest_rows_may_be_spelled_otherwise(usual, other, newest):
    cells = [*DAYS[:-newest].strftime(usual), *DAYS[-newest:].strftime(other)]
    assert read(cells)[0].tolist() == seconds(DAYS)


def test_a_month_or_year_among_days_is_its_start_and_is_named():
    found, notes = read([*DAYS.strftime("%d/%m/%Y"), "2023", "2023-05", "June 2023", "June 5"])
    starts = [datetime(2023, month, 1) for month in (1, 5, 6)]
    np.testing.assert_array_equal(found, [*seconds(DAYS), *seconds(starts), np.nan])
    assert "another spelling: 3 cells of 't' ('2023', '2023-05', 'June 2023'" in notes


@pytest.mark.parametrize(
    "spelling", ["%B %d %Y %I %p", "%-I%p, %d/%m/%Y", "%Y-%m-%d %-I %P", "%d %B %Y %Hh%M"]
)
def test_hours_without_a_colon(spelling):
    hours = DAYS[:72] + pd.to_timedelta(np.arange(72) % 24, "h")
    assert read([hour.strftime(spelling) for hour in hours])[0].tolist() == seconds(hours)


def test_the_first_of_every_month_is_not_taken_for_days_of_january():
    assert read(MONTHS.strftime("%d.%m.%Y"))[0].tolist() == seconds(MONTHS)


def test_two_digit_years_are_not_far_in_the_future():
    days = pd.date_range("1960-01-01", "1975-01-01", freq="17D")
    assert read(days.strftime("%m/%d/%y"))[0].tolist() == seconds(days)


def test_flags_and_the_fitted_format_settle_what_is_open():
    early = DAYS[DAYS.day < 13]
    cells = early.strftime("%d/%m/%Y")
    for settled in (
        {"time_format": "day-first"},
        {"time_format": "%d/%m/%Y"},
        {"usual": "day-first"},
    ):
        assert read(cells, **settled)[0].tolist() == seconds(early)
    assert read(["44562", "44563.5"], time_format="excel")[0].tolist() == [1640995200, 1641124800]
    assert read(["2022.5"], time_format="year")[0].tolist() == seconds([datetime(2022, 7, 2, 12)])
    assert read(["20220101", "0"], time_format="number")[0].tolist() == [20220101, 0]
    assert read(["FY2022"], time_format="FY%Y")[0].tolist() == [1640995200]
    assert read(["2022-01-01"], usual="epoch")[0].tolist() == [1640995200]
    for text in "2022", "2022-01", "1/1/2022", "Jan 2022", "2022Q1":
        assert read_moment(text, "day-first", "--at") == 1640995200


def test_a_fitted_order_of_day_and_month_also_reads_clocks_and_iso_dates():
    found, _ = read(["03/04/2024", "3.4.24 18:30", "2024-04-03"], usual="day-first")
    assert (found - seconds([datetime(2024, 4, 3)])).tolist() == [0, 18.5 * 3600, 0]


def test_a_counter_is_a_plain_number_and_quarters_are_dates():
    assert read([str(k) for k in range(500)])[0].tolist() == list(range(500))
    assert read(["2022Q1", "Q2 2022"])[0].tolist() == [1640995200, 1648771200]


def rows_of(times, name="t.csv", **flags):
    table = pd.DataFrame(
        {"t": times, "x": np.arange(len(times)) % 7, "y": np.arange(len(times)) % 2}
    )
    table.to_parquet(name) if name.endswith("parquet") else table.to_csv(name, index=False)
    return read_rows(Description(files=name, time="t", label="y", period="month", **flags))


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_periods_follow_the_dates_as_written_whatever_the_zone(name):
    rows = rows_of(MONTHS.tz_localize("Europe/Berlin"), name, test_from="2023-07-01")
    assert rows.instants.tolist() == seconds(MONTHS)
    assert rows.periods.held_out == 6


def test_a_column_of_pandas_periods_gives_their_starts():
    assert rows_of(DAYS.to_period("M"), "t.parquet").instants.tolist() == seconds(MONTHS)


def test_placeholders_and_wild_years_are_named_and_skipped():
    rows = rows_of([*DAYS.strftime("%Y-%m-%d"), "2202-05-01", *["1970-01-01"] * 40])
    assert rows.instants.tolist() == seconds(DAYS)
    assert "41 cells of 't' ('2202-05-01', '1970-01-01'" in rows.notes[0]


MONDAYS = pd.date_range("2010-01-04", "2012-12-24", freq="7D")


@pytest.mark.parametrize(
    ("spelling", "flag"),
    [
        ("%V.%G", "%V-%Y"),
        ("%-V.%G", "%V-%Y"),
        ("%V%G", "%V%Y"),
        ("%-V%G", "%V%Y"),
        ("%V.%g", "%V-%y"),
        ("%V%g", "%V%y"),
        ("%G.%V", "%Y-%V"),
        ("%G.%-V", "%Y-%V"),
        ("%G%V", "%Y%V"),  # 201001 to 201252 are also the 20th of October, November and December.
        ("%j.%Y", "%j-%Y"),
        ("%j%Y", "%j%Y"),
    ],
)
def test_weeks_and_days_of_the_year_are_asked_about_and_the_advice_works(spelling, flag):
    cells = MONDAYS.strftime(spelling)
    with pytest.raises(UserError, match=f"more than one way.*--time-format {flag}"):
        read(cells)
    assert read(cells, time_format=flag)[0].tolist() == seconds(MONDAYS)
    assert read(cells[-1:], usual=flag)[0].tolist() == seconds(MONDAYS[-1:])
    assert read_moment(cells[4], flag, "--at") == seconds(MONDAYS)[4]


@pytest.mark.parametrize(
    ("pattern", "starts"),
    [("KW %V/%G", MONDAYS), ("%Y-%W", MONDAYS), ("%Y w%U", MONDAYS - timedelta(days=1))],
)
def test_a_week_without_a_weekday_is_its_first_day(pattern, starts):
    assert read(starts.strftime(pattern), time_format=pattern)[0].tolist() == seconds(starts)


def test_week_zero_starts_in_the_year_before():
    assert read(["2021-00"], time_format="%Y-%W")[0].tolist() == seconds([datetime(2020, 12, 28)])


@pytest.mark.parametrize("word", ["now", "today"])
@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%d/%m/%Y %H:%M"])
def test_a_word_for_the_present_is_no_time(word, pattern):
    found, notes = read([word, *DAYS.strftime(pattern)], time_format=pattern)
    np.testing.assert_array_equal(found, [np.nan, *seconds(DAYS)])
    assert f"give no time: 1 cell of 't' ('{word}'" in notes


def test_numbers_that_only_resemble_weeks_need_no_flag():
    for numbers in range(5000, 5030), range(100, 130), np.arange(300) / 10, np.arange(3000) / 100:
        assert read([str(k) for k in numbers])[0].tolist() == list(numbers)
    for parts in 2, 4, 10:
        cells = [str(2001 + k / parts) for k in range(3 * parts)]
        assert read(cells)[0][parts // 2] == seconds([datetime(2001, 7, 2, 12)])[0]


@pytest.mark.parametrize(
    ("text", "order"), [("%d/%m/%Y", "day-first"), ("%m/%d/%Y", "month-first")]
)
def test_dates_that_a_spreadsheet_swapped_in_part_are_refused(text, order):
    swapped = [day.strftime("%Y-%d-%m" if day.day <= 12 else text) for day in DAYS]
    swapped.append("9999-12-31")
    with pytest.raises(UserError, match="swapped day and month"):
        read(swapped)
    assert "swapped day and month" in read(swapped, time_format=order)[1]
    found, notes = read([day.strftime("%Y-%m-%d" if day.year == 2022 else text) for day in DAYS])
    assert (found.tolist(), notes) == (seconds(DAYS), "")
