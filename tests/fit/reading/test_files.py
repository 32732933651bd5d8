"""Tables as people save them."""

import codecs
import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.own_data import ROLES, orders, twa

from twa.fit.columns.inputs import dataset_of, read_inputs
from twa.fit.columns.rows import read_rows
from twa.fit.reading import limits
from twa.fit.reading.description import Description
from twa.fit.reading.files import read_files

TABLE = orders(360)


def understood(*files, **flags):
    """Each period's name, raw rows and labels, as they would be stored."""
    about = Description(files=list(files), time="day", label="outcome", **flags)
    rows = read_rows(about)
    chunks = dataset_of(rows, read_inputs(rows, about), about, 1).chunks
    parts = [(chunk.domain, chunk.inputs, chunk.labels) for chunk in chunks]
    return rows.classes, [
        (n, np.nan_to_num(x[:, :3], nan=99).tolist(), y.tolist()) for n, x, y in parts
    ]


def saved(table=TABLE, name="t.csv", **options):
    table.to_csv(name, index=False, **options)
    return name


def rewritten(change, **options):
    Path("t.csv").write_bytes(change(Path(saved(**options)).read_bytes()))
    return "t.csv"


def written(method, name, **options):
    getattr(TABLE, method)(name, **options)
    return name


def zipped(name):
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.write(name)
    return "t.zip"


def with_loud_keys():
    records = json.loads(TABLE.to_json(orient="records", date_format="iso"))
    records[::2] = [{key.upper(): cell for key, cell in each.items()} for each in records[::2]]
    Path("t.json").write_text(json.dumps(records[::-1]))
    return "t.json"


def test_a_clean_table_is_read_as_pandas_groups_it():
    classes, periods = understood(saved(), period="month")
    assert classes == ["kept", "returned"]
    months = TABLE.groupby(TABLE.day.dt.month)
    for (_, rows, labels), (_, month) in zip(periods, months, strict=True):
        found = sorted((round(row[0], 2), y) for row, y in zip(rows, labels, strict=True))
        assert found == sorted(zip(month.price, month.outcome == "returned", strict=True))


SECONDS = (TABLE.day - pd.Timestamp(0)).dt.total_seconds().astype(int)
FORMS = {
    "semicolons and decimal commas": lambda: saved(sep=";", decimal=","),
    "tabs": lambda: saved(sep="\t"),
    "byte-order mark": lambda: rewritten(lambda text: codecs.BOM_UTF8 + text),
    "utf-16": lambda: saved(encoding="utf-16", sep="\t"),
    "windows": lambda: saved(lineterminator="\r\n"),
    "loud headers": lambda: saved(TABLE.rename(columns=lambda name: f" {name.upper()} ")),
    "title rows": lambda: rewritten(lambda text: b"Orders in 2021\n\n" + text),
    "blank rows": lambda: rewritten(lambda text: text.replace(b"\n", b"\n,,,,\n\n", 5)),
    "shuffled": lambda: saved(TABLE.sample(frac=1, random_state=0).iloc[:, ::-1]),
    "question marks": lambda: saved(na_rep="?"),
    "day first": lambda: saved(date_format="%d.%m.%Y"),
    "month first": lambda: saved(date_format="%m/%d/%Y %I:%M %p"),
    "month names": lambda: saved(date_format="%d %b %Y"),
    "zones": lambda: saved(date_format="%Y-%m-%dT02:00:00+02:00"),
    "epoch seconds": lambda: saved(TABLE.assign(day=SECONDS)),
    "epoch milliseconds": lambda: saved(TABLE.assign(day=SECONDS * 1000)),
    "true minus signs": lambda: rewritten(lambda text: text.replace(b",-", ",\u2212".encode())),
    "utf-16 without a mark": lambda: saved(encoding="utf-16-le"),
    "mixed line ends": lambda: rewritten(lambda text: text.replace(b"\n", b"\r\n", 9)),
    "spaces": lambda: saved(sep=" ", na_rep="NA"),
    "gzip under another name": lambda: saved(compression="gzip"),
    "tar": lambda: saved(name="t.tar.gz"),
    "json": lambda: written("to_json", "t.json", orient="records", indent=1, date_format="iso"),
    "zip under another name": lambda: saved(compression="zip"),
    "tar under another name": lambda: saved(compression="tar"),
    "gzip in a zip": lambda: rewritten(gzip.compress) and zipped("t.csv"),
    "workbook in a zip": lambda: zipped(written("to_excel", "t.xlsx", index=False)),
    "plain, named as gzip": lambda: saved(name="t.csv.gz", compression=None),
    "many title rows": lambda: rewritten(lambda text: b"a, b\n" * 60 + text, sep=";"),
    "utf-16 under a chinese title": lambda: rewritten(
        lambda text: f"销售\n{text.decode()}".encode("utf-16-le")
    ),
    "keys in two spellings": with_loud_keys,
    "gzip": lambda: saved(name="t.csv.gz"),
    "zip": lambda: saved(name="t.zip"),
    "xz": lambda: saved(name="t.csv.xz"),
    "parquet": lambda: written("to_parquet", "t.parquet"),
    "excel": lambda: written("to_excel", "t.xlsx", index=False, startrow=2),
    "json lines": lambda: written(
        "to_json", "t.jsonl", orient="records", lines=True, date_format="iso"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_ways_to_save_it_give_the_same_data(form):
    assert understood(FORMS[form]()) == understood(saved(name="clean.csv"))


def test_several_files_and_files_without_a_header():
    expected = understood(saved())
    assert understood(saved(TABLE[200:], "b.csv", sep=";"), saved(TABLE[:200], "a.csv")) == expected
    assert understood(saved(header=False), columns=list(TABLE.columns)) == expected


def test_a_cell_may_have_several_lines_and_a_long_first_row_is_named():
    rewritten(lambda text: text.replace(b"Oslo", b'"a\nb"', 1))
    assert sum(len(labels) for _, _, labels in understood("t.csv")[1]) == 360
    with pytest.raises(ValueError, match="line 2, has more cells"):
        understood(rewritten(lambda text: text.replace(b"01-01,", b"01-01,x,", 1)))


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.xz", "t.csv.bz2", "t.zip", "t.tar.gz"])
def test_an_archive_that_is_cut_short_is_refused(name):
    content = Path(saved(name=name)).read_bytes()
    Path(name).write_bytes(content[: len(content) // 2])
    with pytest.raises(ValueError, match="may be cut short"):
        understood(name)


def test_fit_predict_and_score_ask_for_the_same_encoding(capsys):
    table = TABLE.assign(shop=np.where(TABLE.outcome == "kept", "Plzeň", "Łódź"))
    saved(table, "legacy.csv", encoding="cp1250")
    saved(table, "unicode.csv")
    quick = ["--keep", "shop", "--steps=20", "--seeds=1", "--strategy=last", "--no-trees"]
    for command in (
        ["fit", "legacy.csv", *ROLES, "--out=o", "--cores=1", *quick],
        ["predict", "o", "legacy.csv", "-o", "from-legacy.csv"],
        ["score", "o", "legacy.csv"],
    ):
        assert twa(*command) == 1
        refusal = capsys.readouterr().err
        assert "legacy.csv, line 2, is not utf-8" in refusal
        assert "--encoding cp1252" in refusal
        assert twa(*command, "--encoding", "cp1250") == 0
    assert twa("predict", "o", "unicode.csv", "-o", "from-unicode.csv") == 0
    assert Path("from-unicode.csv").read_text() == Path("from-legacy.csv").read_text()


def test_apostrophes_are_not_quotes_and_rows_may_end_in_a_separator():
    shops = TABLE.shop.mask(TABLE.index % 50 == 3, "'t Zand").mask(TABLE.index % 50 == 9, "Jones'")
    assert (
        sum(len(labels) for _, _, labels in understood(saved(TABLE.assign(shop=shops)))[1]) == 360
    )
    expected = understood(saved())
    trailing = rewritten(lambda text: text.replace(b"\n", b",\n").replace(b",\n", b"\n", 1))
    assert understood(trailing) == expected


def test_a_number_of_periods_makes_them_equal():
    assert [len(labels) for _, _, labels in understood(saved(), period=8)[1]] == [45] * 8


@pytest.fixture
def said(capsys):
    def dry_run(table, *flags, fails=False, **options):
        assert twa("fit", saved(table, **options), *ROLES, "--out=o", "--dry-run", *flags) == fails
        assert not Path("o").exists()
        return "".join(capsys.readouterr())

    return dry_run


def test_it_says_how_it_understood_the_file(said):
    text = said(TABLE, "--test-from", "2021-10-01")
    for part in "360 in 1 file", "4 quarters", "price, weight", "shop (3 values)", "2 classes":
        assert part in text
    assert f"Held out:   2021-Q4: {(TABLE.day >= '2021-10-01').sum()} rows" in text


def test_day_against_month_is_asked_and_then_obeyed(said):
    early = TABLE[TABLE.day.dt.day <= 12]
    assert "--time-format day-first" in said(early, date_format="%d/%m/%Y", fails=True)
    told = said(early, "--time-format", "day-first", date_format="%d/%m/%Y")
    assert said(early).split("Periods")[1] == told.split("Periods")[1]


LATE = TABLE.day >= "2021-12-01"
ODDITIES = {
    "Skipped: 1 row with no label (first: t.csv, line 5)": TABLE.assign(
        outcome=TABLE.outcome.mask(TABLE.index == 3)
    ),
    "Skipped: 1 row with no time": TABLE.assign(day=TABLE.day.mask(TABLE.index == 3)),
    "Empty months are skipped": pd.concat([TABLE[TABLE.day.dt.month != 5]]),
    "Periods with few rows are joined": TABLE[:335],
    "First seen in the held-out periods: 'lost'": TABLE.assign(
        outcome=TABLE.outcome.mask(LATE, "lost")
    ),
    "'order_id' is left out: it looks like an id": TABLE.assign(order_id=TABLE.index * 7),
    "'refund' is left out: it is the label": TABLE.assign(refund=TABLE.outcome == "kept"),
    "'paid' all but gives the label away": TABLE.assign(
        paid=(TABLE.outcome == "kept") * 100 + TABLE.price
    ),
}


@pytest.mark.parametrize("note", ODDITIES)
def test_oddities_are_reported(said, note):
    assert note in said(ODDITIES[note], "--period", "month")


@pytest.mark.parametrize(
    ("table", "flags", "message"),
    [
        (TABLE, ["--period", "year"], "one period"),
        (TABLE, ["--period", "2"], "too few periods"),
        (TABLE, ["--test-from", "2030"], "leaves no rows on one side"),
        (TABLE, ["--drop", "prize"], "Did you mean 'price'"),
        (TABLE, ["--model", "bow"], "cannot read features"),
        (TABLE, ["--strategy", "twaa"], "'twaa' is not among the strategies"),
        (TABLE.rename(columns={"day": "when"}), [], "has no column 'day'"),
        (TABLE.assign(outcome="kept"), [], "nothing to learn"),
        (
            TABLE.assign(outcome="order " + TABLE.index.astype(str)),
            [],
            "must be a class or a number",
        ),
        (TABLE.assign(day="soon"), [], "cannot be read as times"),
        (TABLE[:0], [], "no rows"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(said, table, flags, message):
    assert message in said(table, *flags, fails=True)


def test_a_file_that_unpacks_past_the_limit_is_refused(said, monkeypatch):
    monkeypatch.setattr(limits, "BYTES", 8000)
    assert "once unpacked, which is the limit" in said(TABLE, name="t.csv.gz", fails=True)


@pytest.mark.parametrize("corner", [{}, {"startrow": 3, "startcol": 2}])
def test_a_merged_cell_counts_in_every_row_that_it_spans(corner):
    table = pd.DataFrame(
        {"region": list("NNNSS"), "day": [1, 1, 2, 2, 2], "outcome": list("ababc")}
    )
    table["row"] = range(5)
    table.set_index(["region", "day", "row"]).to_excel("t.xlsx", **corner)
    read = read_files(Description(files="t.xlsx", time="day", label="outcome"))
    assert read.column("region").to_pylist() == list("NNNSS")
    assert read.column("day").to_pylist() == list("11222")
