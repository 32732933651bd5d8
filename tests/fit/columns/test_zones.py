"""A time is an instant: the zone that it is given in changes no prediction."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers.own_data import twa
from helpers.support import FORMATS

from twa import TemporalRegressor
from twa.fit.columns.rows import dated_rows, read_rows
from twa.fit.model import FittedModel
from twa.fit.reading.description import Description, Roles
from twa.fit.reading.frames import table_of

WHEN = pd.Series(pd.date_range("2024-03-10", periods=24 * 30, freq="h", tz="Europe/Berlin"))
"""Summer time begins in it."""
CLOCKS = WHEN.dt.tz_localize(None)
LOAD = 30 * np.sin(CLOCKS.dt.hour / 24 * 2 * np.pi)
LATER = WHEN[-48:]
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def rows(times):
    return pd.DataFrame({"when": times})


def fitted(times):
    estimator = TemporalRegressor("when", steps=60, strategy="last", period=4)
    return estimator.fit(rows(times), LOAD)


@pytest.fixture(scope="module")
def estimator():
    return fitted(WHEN)


def mixed(times):
    zones = ["Asia/Kolkata", *[times.dt.tz] * 3]
    return pd.Series([time.tz_convert(zones[row % 4]) for row, time in enumerate(times)])


SPELLINGS = {
    "typed": lambda times: times.dt.tz_convert("America/St_Johns"),
    "an offset": lambda times: times.dt.tz_convert("-03:30"),
    "text": lambda times: times.dt.tz_convert("Asia/Tokyo").astype(str),
    "Z": lambda times: times.dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
    "a name": lambda times: times.dt.tz_convert("US/Pacific").dt.strftime("%d %b %Y %I:%M %p %Z"),
    "a tweet": lambda times: times.dt.tz_convert("UTC").dt.strftime("%a %b %d %H:%M:%S %z %Y"),
    "Unix": lambda times: times.map(pd.Timestamp.timestamp),
    "mixed": mixed,
    "no zone": lambda times: times.dt.tz_localize(None),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_frames_and_files_in_any_zone_get_the_same_predictions(estimator, spelling):
    expected, other = estimator.predict(rows(LATER)), rows(SPELLINGS[spelling](LATER))
    assert np.corrcoef(expected, LOAD[-48:])[0, 1] > 0.95
    assert np.array_equal(estimator.predict(other), expected)
    estimator.save("model")
    other.to_csv("rows.csv", index=False)
    assert twa("predict", "model", "rows.csv", "-o", "found.parquet") == 0
    assert np.array_equal(pd.read_parquet("found.parquet").prediction, expected)


def test_so_do_polars_a_pattern_files_in_several_zones_and_at(estimator, capsys):
    def predicted(*words):
        assert twa("predict", "model", *words, "-o", "found.json") == 0
        return [row["prediction"] for row in json.loads(Path("found.json").read_text())]

    expected, tokyo = estimator.predict(rows(LATER)).tolist(), LATER.dt.tz_convert("Asia/Tokyo")
    assert estimator.predict(pl.from_pandas(rows(tokyo))).tolist() == expected
    estimator.save("model")
    rows(tokyo[:24]).to_parquet("a.parquet")
    rows(LATER[24:].dt.tz_convert("UTC")).to_parquet("b.parquet")
    assert predicted("a.parquet", "b.parquet") == expected
    rows(tokyo.dt.strftime("%z %Y%m%d%H")).to_csv("odd.csv", index=False)
    assert predicted("odd.csv", "--time-format", "%z %Y%m%d%H") == expected
    in_berlin = predicted("a.parquet", "--at", "2024-04-08 12:00")
    assert predicted("a.parquet", "--at", "2024-04-08T10:00Z") == in_berlin
    assert predicted("a.parquet", "--at", "2024-04-08T10:00") != in_berlin
    assert not capsys.readouterr().err


def read(times, **flags):
    table = table_of(rows(times).assign(y=np.arange(len(times)) % 2), "when")
    return dated_rows(table, Roles(time="when", label="y", **flags))


def seconds(clocks):
    return [clock.timestamp() for clock in clocks]


@pytest.mark.parametrize(
    ("times", "zone"),
    [
        (WHEN, "Europe/Berlin"),
        (WHEN.astype(str), "Europe/Berlin"),
        (CLOCKS.astype(str) + "+05:45", "+05:45"),
        (CLOCKS.astype(str) + " UTC", "UTC"),
        (pd.Series(seconds(CLOCKS)), "UTC"),
        (CLOCKS, ""),
        (CLOCKS.astype(str) + " XYZ", ""),
        (CLOCKS.dt.strftime("%Y-%m-%d %H:%M-%H:59"), ""),
    ],
)
def test_fitting_records_the_zone_and_keeps_its_clock(times, zone):
    found = read(times)
    assert (found.periods.zone, found.instants.tolist()) == (zone, seconds(CLOCKS))


def test_a_date_after_the_clock_is_no_zone():
    found = read(CLOCKS.dt.strftime("%H:%M-%m-%d-%Y"), time_format="%H:%M-%m-%d-%Y")
    assert (found.periods.zone, found.instants.tolist()) == ("", seconds(CLOCKS))


def test_a_file_shows_its_rule_for_summer_time_and_test_from_may_have_a_zone():
    times = CLOCKS.dt.tz_localize("UTC").dt.tz_convert("Australia/Adelaide")
    rows(times).assign(y=LOAD > 0).to_csv("t.csv", index=False)
    about = Description(files="t.csv", time="when", label="y", test_from="2024-04-01T00:00Z")
    periods = read_rows(about.model_copy(update={"period": 4})).periods
    assert pd.Timestamp("2025-01-01", tz=periods.zone).strftime("%z") == "+1030"
    assert periods.each[-periods.held_out].title == "2024-04-01 10:30:00"


def test_rows_of_several_zones_are_fitted_on_the_commonest_clock():
    found = read(mixed(CLOCKS.dt.tz_localize("Asia/Tokyo")))
    assert found.instants.tolist() == seconds(CLOCKS)
    assert "Those of 180 rows are converted to +09:00" in " ".join(found.notes)


def test_a_zone_that_cannot_be_converted_is_named(estimator):
    with pytest.warns(UserWarning, match="have a zone, but the model's had none"):
        fitted(CLOCKS).predict(rows(LATER))
    with pytest.warns(UserWarning, match="the zone 'IST', which is not known"):
        estimator.predict(rows(CLOCKS.astype(str) + " IST"))


@pytest.mark.parametrize(("name", "is_in_utc"), [("v1/model", True), ("v2-fits/fit", False)])
def test_earlier_models_read_zones_as_their_releases_did(name, is_in_utc, monkeypatch):
    model, seen = FittedModel.load(FORMATS / name), []
    monkeypatch.setattr(type(model.card), "untested_times", lambda _, t: seen.extend(t) or [])
    cells = dict.fromkeys(model.schema.names, ("1",))
    frame = pd.DataFrame(cells | {"day": ["2021-06-01 09:00+09:00"], "shop": ["Oslo"]})
    model.predict(frame)
    assert seen == [
        pd.Timestamp("2021-06-01 00:00" if is_in_utc else "2021-06-01 09:00").timestamp()
    ]
