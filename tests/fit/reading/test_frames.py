"""Frames and Parquet files keep their types, and give the rows of the same table as a CSV file."""

import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers.own_data import orders
from PIL import Image

from twa.errors import UserError
from twa.fit.columns.inputs import read_inputs
from twa.fit.columns.numbers import read_numbers
from twa.fit.columns.photos import photo_paths
from twa.fit.columns.rows import dated_rows
from twa.fit.columns.times import read_times
from twa.fit.reading.description import Description, Reading, Roles
from twa.fit.reading.files import read_files
from twa.fit.reading.frames import LABEL, table_of
from twa.fit.reading.table import distinct

ROW = np.arange(360)
TABLE = orders(360).assign(
    day=lambda table: table.day + pd.to_timedelta(ROW * 61_001, "ms"),
    latitude=(40.7 + ROW % 17 / 10_000).round(4).astype(np.float32),
    items=ROW % 5,
    rush=ROW % 3 == 0,
    size=pd.Categorical(np.array(["S", "M", "L"])[ROW % 7 % 3]),
)
AS_FRAME = {"pandas": lambda frame: frame, "polars": pl.from_pandas, "arrow": pa.table}


def understood(table, label="outcome"):
    roles = Roles(time="day", label=label)
    rows = dated_rows(table, roles)
    inputs = read_inputs(rows, roles)
    return {
        "instants": rows.instants.tolist(),
        "periods": rows.periods,
        "labels": [rows.classes[label] for label in rows.labels],
        "columns": inputs.columns,
        "raw": inputs.samples.tobytes(),
    }


def from_file(name, **flags):
    return read_files(Description(files=name, time="day", label="outcome", **flags))


@pytest.fixture
def as_csv():
    TABLE.to_csv("t.csv", index=False)
    return understood(from_file("t.csv"))


@pytest.mark.parametrize("library", AS_FRAME)
def test_a_frame_gives_the_rows_of_the_csv(library, as_csv):
    frame = AS_FRAME[library](TABLE.drop(columns="outcome"))
    assert understood(table_of(frame, "day", TABLE.outcome.to_numpy()), LABEL) == as_csv


def test_so_do_parquet_and_the_other_ways_to_hold_it_in_pandas(as_csv):
    TABLE.to_parquet("t.parquet")
    assert understood(from_file("t.parquet")) == as_csv
    for frame in (
        TABLE.set_index("day"),
        TABLE.rename(columns={"day": "DAY"}),
        TABLE.convert_dtypes(),
        TABLE.astype({"price": object, "items": object, "rush": object, "shop": object}),
        TABLE.astype({"items": "Sparse[int]", "weight": "Sparse[float]", "rush": "Sparse[bool]"}),
        TABLE.assign(day=TABLE.day.astype(str)),
    ):
        assert understood(table_of(frame, "day")) == as_csv


@pytest.mark.parametrize("library", AS_FRAME)
def test_typed_values_are_not_spelled_out(library):
    frame = TABLE.assign(date=TABLE.day.dt.date, cost=Decimal("1.250"))
    frame = frame.astype({"cost": pd.ArrowDtype(pa.decimal128(6, 3))})
    table = table_of(AS_FRAME[library](frame), "day")
    types = [table.column(name).type for name in ("price", "items", "rush", "date")]
    assert types == [pa.float64(), pa.int64(), pa.bool_(), pa.date32()]
    assert read_numbers(table, "cost", "comma", "")[0][0] == 1.25
    # As text, 2021-01-02 would be the first of February in this format.
    instants, _ = read_times(table, "date", Reading(time_format="%Y-%d-%m"), [])
    assert instants[1] == pd.Timestamp("2021-01-02").timestamp()


def test_typed_categories_have_the_names_that_saved_models_store():
    frame = pd.DataFrame(
        {"flag": [True, None, False], "count": [12, None, 12], "dose": np.float32([1.5, 0.1, 2])}
    )
    table = table_of(frame, "day")
    assert distinct(table.column("flag"))[0] == ["true", "", "false"]
    assert distinct(table.column("count"))[0] == ["12", ""]
    assert distinct(table.column("count"))[1].tolist() == [0, 1, 0]
    assert distinct(table.column("dose"))[0] == ["1.5", "0.1", "2"]


def test_text_in_a_frame_is_still_parsed_and_odd_columns_are_text():
    frame = pd.DataFrame(
        {"paid": ["1,234.5", " 7 "], 3: [1, "a"], "band": pd.cut([1, 9], [0, 5, 10])}
    )
    table = table_of(frame, "day")
    assert read_numbers(table, "paid", None, "")[0].tolist() == [1234.5, 7]
    assert distinct(table.column("3"))[0] == ["1", "a"]
    assert distinct(table.column("band"))[0] == ["(0, 5]", "(5, 10]"]


def test_periods_stand_for_their_starts():
    frame = pd.DataFrame({"day": pd.PeriodIndex(["2021Q2", None], freq="Q")})
    for each in frame, pa.table(frame):
        instants, _ = read_times(table_of(each, "day"), "day", Reading(), [])
        np.testing.assert_array_equal(instants, [pd.Timestamp("2021-04-01").timestamp(), np.nan])


def test_a_word_for_a_gap_empties_typed_cells_too():
    TABLE.assign(price=np.where(ROW == 1, -999.0, 5.0)).to_parquet("t.parquet")
    values, _ = read_numbers(from_file("t.parquet", gaps=["?", "-999", "05"]), "price", None, "")
    np.testing.assert_array_equal(values[:3], [5, np.nan, 5])


def test_photos_are_found_from_the_working_folder():
    Path("photos").mkdir()
    Image.new("RGB", (8, 8)).save(photo := Path("photos/a.png"))
    table = table_of(pd.DataFrame({"photo": [photo, str(photo), photo.absolute()]}), "day")
    assert [path.samefile(photo) for path in photo_paths(table, "photo")] == [True] * 3
    with pytest.raises(UserError, match=r"X, row 1: there is no image 'a.png'.* working folder"):
        photo_paths(table_of(pl.DataFrame({"photo": ["a.png"]}), "day"), "photo")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.zeros((3, 2)), "must be a pandas DataFrame.*ndarray"),
        (TABLE.price, "must be a pandas DataFrame.*Series"),
        (pl.Series([1]), "must be a pandas DataFrame.*Series"),
        (pl.LazyFrame({"day": [1]}), "must be a pandas DataFrame.*LazyFrame"),
        (TABLE[["day", "price", "price"]], "two columns 'price'"),
        (TABLE.assign(wave=1j), "'wave' has the type complex128"),
    ],
)
def test_what_is_no_usable_table_is_refused(given, message):
    with pytest.raises(UserError, match=message):
        table_of(given, "day")


@pytest.mark.parametrize("frame_of", [pd.DataFrame, pl.DataFrame, pa.table])
def test_bytes_in_utf8_are_text(frame_of):
    table = table_of(frame_of({"shop": [b"K\xc3\xb6ln", b"Oslo"]}), "day")
    assert table.column("shop").to_pylist() == ["Köln", "Oslo"]


@pytest.mark.parametrize("cell", [b"K\xf6ln", "K\udcf6ln"])
def test_other_bytes_are_never_guessed_at(cell):
    with pytest.raises(UserError, match=r"'shop' holds .*f6ln', which is not UTF-8"):
        table_of(pd.DataFrame({"shop": pd.Series(["Oslo", cell], dtype=object)}), "day")
    binary = table_of(pa.table({"shop": [b"K\xf6ln"]}), "day")
    assert binary.names == []
    assert binary.notes == [
        "The column 'shop' is left out: it holds bytes that are not UTF-8 text."
    ]


def test_frames_need_none_of_the_readers_of_files():
    code = """if True:
        import sys, twa.fit.reading.frames, twa.fit.columns.inputs
        assert not {"xopen", "python_calamine", "polars"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True)
