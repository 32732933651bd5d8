"""Gaps, categories and labels as their owner meant them, at fitting and at predicting."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers.own_data import ROLES, fit, orders, twa
from pyarrow import parquet

from twa.errors import UserError
from twa.fit.columns.inputs import read_inputs
from twa.fit.columns.rows import read_rows
from twa.fit.export.model import Export
from twa.fit.reading import limits
from twa.fit.reading.description import Description

TABLE = orders(360)
ROW = np.arange(360)


def read(table, name="t.csv", **flags):
    """Each input column's facts and raw values, the classes, and the notes."""
    if table is not None:
        table.to_parquet(name) if name.endswith("parquet") else table.to_csv(name, index=False)
    about = Description(**{"files": name, "time": "day", "label": "outcome"} | flags)
    rows = read_rows(about)
    inputs = read_inputs(rows, about)
    columns = {
        c["name"]: c | {"raw": raw} for c, raw in zip(inputs.columns, inputs.samples.T, strict=True)
    }
    return columns, rows.classes, " ".join(rows.notes)


def cycle(*values):
    return np.array(values)[ROW % len(values)]


def test_a_word_is_a_value_among_categories_unless_it_is_declared_a_gap():
    table = TABLE.assign(region=cycle("NA", "EU", "", "None"))
    assert read(table)[0]["region"]["values"] == ["", "eu", "na", "none"]
    assert read(table, gaps=["None"])[0]["region"]["values"] == ["", "eu", "na"]


def test_a_word_among_numbers_is_named_and_a_flag_keeps_it():
    table = TABLE.assign(size=cycle("1", "2", "NA"))
    columns, _, notes = read(table)
    assert np.isnan(columns["size"]["raw"][2])
    assert "120 cells of 'size' ('NA'; first: t.csv, line 4)" in notes
    assert read(table, category="size")[0]["size"]["values"] == ["1", "2", "na"]


def test_no_label_is_lost_to_its_spelling():
    labels = ["?", "NA", "nan", "null"]
    assert read(TABLE.assign(outcome=cycle(*labels)))[1] == labels
    grades = TABLE.assign(outcome=cycle("0", "1", "NA"))
    assert read(grades)[1] == ["0", "1"]
    assert read(grades, category="outcome")[1] == ["0", "1", "NA"]


def test_codes_keep_their_spelling_and_a_declared_type_is_believed():
    assert read(TABLE.assign(zip=cycle("01", "1", "20")))[0]["zip"]["values"] == ["01", "1", "20"]
    typed = TABLE.assign(zip=cycle("10", "20"), kind=pd.Categorical(cycle(1, 2, 3)))
    columns = read(typed, "t.parquet")[0]
    assert [columns[name]["kind"] for name in ("zip", "kind")] == ["category"] * 2


def test_large_numbers_keep_their_precision():
    column = read(TABLE.assign(counter=1_700_000_000 + ROW % 20))[0]["counter"]
    assert (column["raw"].astype(float) + column["origin"] == 1_700_000_000 + ROW % 20).all()


def test_units_and_limits_give_numbers_or_the_real_cause():
    amounts = (ROW * 1.5).astype(str)
    columns, _, notes = read(
        TABLE.assign(
            paid=cycle("€", "$") + amounts, fee="€" + amounts, dose=np.where(ROW % 3, amounts, "<5")
        )
    )
    assert "'paid' is left out: it mixes the units $ and €" in notes
    assert columns["fee"]["raw"][3] == 4.5
    assert columns["dose"]["raw"][1] == 1.5
    assert "'dose' ('<5'" in notes


def test_the_flags_for_what_a_file_leaves_open():
    table = TABLE.assign(price=cycle("1,250", "3,500"), weight=ROW % 9, shop=cycle("Казань", "Уфа"))
    table.to_csv("t.csv", index=False, encoding="cp1251")
    with pytest.raises(UserError, match="--decimal comma or --decimal point"):
        read(None, encoding="cp1251")
    for decimal, first in ("comma", 1.25), ("point", 1250):
        columns = read(None, encoding="cp1251", decimal=decimal)[0]
        assert columns["price"]["raw"][0] == first
    assert columns["shop"]["values"] == ["казань", "уфа"]
    with pytest.raises(UserError, match=r"line 2, is not utf-8 text.*--encoding cp1252"):
        read(None, decimal="point")
    assert "order_id" in read(TABLE.assign(order_id=ROW), keep="Order ID")[0]
    assert "price" not in read(TABLE, drop="price")[0]

    with pd.ExcelWriter("t.xlsx") as book:
        for name, part in ("a", TABLE[:100]), ("b", TABLE[100:]):
            part.to_excel(book, sheet_name=name, index=False)
    with pytest.raises(UserError, match="Choose with --sheet"):
        read(None, "t.xlsx")
    assert len(read(None, "t.xlsx", sheet="b")[0]["price"]["raw"]) == 260
    assert len(read(None, "t.xlsx", sheet=["a", "b"])[0]["price"]["raw"]) == 360


def test_a_file_under_two_names_is_read_once():
    TABLE.to_csv("copy.csv.gz", index=False)
    columns, _, notes = read(TABLE, files=["t.csv", "copy.csv.gz"])
    assert len(columns["price"]["raw"]) == 360
    assert "copy.csv.gz is the same as t.csv" in notes


def test_small_files_that_stand_for_huge_tables_are_refused_before_they_are_spelled_out():
    text = pa.DictionaryArray.from_arrays(np.zeros(60_000, np.int32), ["x" * 100_000])
    parquet.write_table(pa.table({"day": text}), "t.parquet", store_schema=False)
    with pytest.raises(UserError, match=f"over {limits.BYTES:,} bytes"):
        read(None, "t.parquet")
    with pd.ExcelWriter("t.xlsx") as book:
        TABLE.to_excel(book)
        book.book.active["ZZZ1000000"] = 1
    with pytest.raises(UserError, match="which is the limit"):
        read(None, "t.xlsx")


RICH = TABLE.assign(
    PRICE=TABLE.price[::-1].to_numpy(),
    weight=(TABLE.weight + 5.001).round(3),
    rush=TABLE.shop == "Oslo",
    member=ROW % 2,
    zip=cycle("01067", "10115", "20095"),
    outcome=TABLE.outcome == "kept",
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rich")
    RICH.to_csv(folder / "t.csv", index=False)
    words = ["--seeds", "1", "--steps", "40", "--strategy", "uniform", "--out", folder / "out"]
    assert fit(folder / "t.csv", *ROLES, *words) == 0
    for year in 2022, 2023:
        assert twa("export", folder / "out", "--at", year, "-o", folder / f"{year}.zip") == 0
    return folder / "out"


def predicted(model, table, **options):
    table.to_csv("new.csv", index=False, **options)
    assert twa("predict", model, "new.csv", "--at", "2022", "-o", "out.parquet") == 0
    return pd.read_parquet("out.parquet")


def test_predict_and_the_export_agree_whatever_types_the_columns_arrive_in(model):
    expected, export = predicted(model, RICH), Export(model.parent / "2022.zip")
    assert expected.prediction.dtype == bool
    assert export.predict(RICH) == expected.prediction.tolist()
    retyped = RICH.astype({"rush": float, "member": bool, "zip": int})
    pd.testing.assert_frame_equal(predicted(model, retyped), expected)
    pd.testing.assert_frame_equal(predicted(model, RICH, sep=";", decimal=","), expected)
    for rows in retyped, RICH.convert_dtypes(), pd.read_csv("new.csv", sep=";", dtype=str):
        assert export.probabilities(rows) == pytest.approx(
            expected.iloc[:, 1:].to_numpy(), abs=1e-5
        )


@pytest.mark.parametrize(
    ("change", "warning"),
    [({"weight": "#N/A"}, "'weight' is all gaps"), ({"shop": 7}, "new or rare value in every row")],
)
def test_both_warn_of_a_column_that_has_become_useless(model, capsys, change, warning):
    predicted(model, RICH.assign(**change))
    assert warning in capsys.readouterr().err
    with pytest.warns(UserWarning) as said:  # noqa: PT030
        Export(model.parent / "2022.zip").predict(RICH.assign(**change))
    assert warning in str(said[0].message)


def test_the_output_has_the_format_of_its_name_and_goes_through_links_and_pipes(model):
    expected = predicted(model, RICH)

    def write(name):
        return twa("predict", model, "new.csv", "--at", "2022", "-o", name)

    Path("private.csv").touch(0o600)
    Path("link.csv").symlink_to("private.csv")
    reading, writing = os.pipe()
    names = ["link.csv", "out.csv.gz", "out.tsv", "out.jsonl", f"/dev/fd/{writing}", "out.xlsx"]
    assert [write(name) for name in names] == [0, 0, 0, 0, 0, 1]
    text = Path("private.csv").read_bytes()
    assert text == gzip.decompress(Path("out.csv.gz").read_bytes()) == os.read(reading, 2**16)
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600
    for found in pd.read_csv("out.tsv", sep="\t"), pd.read_json("out.jsonl", lines=True):
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-5)
    assert not Path("out.xlsx").exists()


def test_two_exports_in_one_process_are_two_models(model):
    code = """if True:
        import sys
        models = []
        for archive in sys.argv[1:]:
            sys.path.insert(0, archive)
            from twa_model import Model
            models.append(Model)
        print(*(each().about["at"] for each in models))
    """
    archives = [model.parent / f"{year}.zip" for year in (2022, 2023)]
    assert subprocess.check_output([sys.executable, "-c", code, *archives]) == b"2022 2023\n"
