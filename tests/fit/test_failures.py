"""Nothing that worked is lost to a failure, and a model says when it is out of its depth."""

import os
import resource
import warnings
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from helpers.own_data import orders, twa
from helpers.support import FORMATS
from sklearn.model_selection import TimeSeriesSplit

from twa import TemporalClassifier
from twa.errors import UserError
from twa.fit.export.model import Export
from twa.fit.folder import FitFolder
from twa.fit.model import FittedModel
from twa.system.files import write_through

TABLE = orders(300)
X, Y = TABLE.drop(columns="outcome"), TABLE.outcome
QUICK = {"steps": 20, "period": 4, "strategy": "last"}


@pytest.fixture(scope="module")
def estimator():
    return TemporalClassifier("day", **QUICK).fit(X, Y)


@contextmanager
def room_for(size):
    """As on a full disk. Python ignores the signal, so the write fails."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with patch("sys.dont_write_bytecode", True):  # An import would leave its cache cut short.
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("link", [None, Path.symlink_to])
def test_a_file_survives_a_full_disk_and_stays_what_it_is(link):
    file = named = Path("file")
    file.write_bytes(b"earlier")
    file.chmod(0o640)
    if link:
        link(named := Path("link"), file)
    with pytest.raises(UserError, match="Cannot write"), room_for(100):
        write_through(named, bytes(101))
    assert file.read_bytes() == b"earlier"
    assert set(Path().iterdir()) == {file, named}
    for content in b"a longer content", b"short":
        write_through(named, content)
        assert (file.read_bytes(), file.stat().st_mode & 0o777) == (content, 0o640)
    assert named.is_symlink() == (link == Path.symlink_to)


def test_streams_and_open_files_are_written_through(capfd):
    write_through(Path("/dev/stdout"), b"printed")
    assert capfd.readouterr().out == "printed"
    with Path("open").open("w+b") as file:
        Path("link").symlink_to(f"/dev/fd/{file.fileno()}")
        write_through(Path("link"), b"seen")
        assert file.read() == b"seen"
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        write_through(Path("pipe"), b"piped")
        assert pipe.read() == b"piped"
    Path("dangling").symlink_to("new")
    write_through(Path("dangling"), b"made")
    assert Path("new").read_bytes() == b"made"


@pytest.mark.parametrize("words", [("predict", "model", "rows.csv"), ("export", "model")])
def test_the_commands_keep_an_earlier_output(estimator, words, capsys):
    estimator.save("model")
    X.to_csv("rows.csv", index=False)
    output = Path("out.zip" if "export" in words else "out.csv")
    output.write_bytes(b"earlier")
    with room_for(2000):
        status = twa(*words, "--at", "2022", "-o", output)
    assert (status, output.read_bytes()) == (1, b"earlier")
    assert f"Cannot write {output}" in capsys.readouterr().err


@pytest.mark.parametrize("rows", [X.drop(columns="day"), X.assign(id=range(len(X)))])
def test_a_failed_second_fit_leaves_the_first(rows):
    """The second fails on its input, or at its end on a warning that is an error."""
    estimator = TemporalClassifier("day", **QUICK).fit(X, Y)
    before = estimator.predict(X)
    with warnings.catch_warnings(action="error"), pytest.raises((UserError, UserWarning)):
        estimator.fit(rows, Y.str.upper())
    assert np.array_equal(estimator.predict(X), before)
    assert list(estimator.feature_names_in_) == list(X)


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"day": pd.Timestamp("2050-01-01")}, "3 of the times are far in the future"),
        ({"price": [0, 1000, 1]}, "'price' is far outside .* in 1 of 3 rows, such as 1000"),
        ({"price": -50}, "'price' is far outside"),
    ],
)
def test_python_and_the_command_warn_when_it_is_out_of_its_depth(
    estimator, change, warning, capsys
):
    rows = X[-3:].assign(**change)
    with pytest.warns(UserWarning, match=warning) as said:
        estimator.predict_proba(rows)
    assert [each.filename for each in said] == [__file__]
    estimator.save("model")
    rows.to_csv("rows.csv", index=False)
    assert twa("predict", "model", "rows.csv") == 0
    assert str(said[0].message) in capsys.readouterr().err


def test_so_do_an_export_and_a_model_of_an_earlier_release(estimator, capsys):
    estimator.save("model")
    assert twa("export", "model", "--at", "2050", "-o", "model.zip") == 0
    assert "far in the future" in capsys.readouterr().err
    for model in Export("model.zip"), FittedModel.load(FORMATS / "v2-fits/fit"):
        with pytest.warns(UserWarning, match="'price' is far outside"):
            model.predict(X[1:4].assign(price=1000, shop="Oslo"))


@pytest.mark.filterwarnings("error")
def test_ordinary_use_is_quiet():
    """Each fold looks as far ahead as it has looked back, at columns that rise or have a tail."""
    tail = np.random.default_rng(0).lognormal(size=len(X))
    rows = X.assign(tail=tail, rising=1e9 + np.linspace(0, 50, len(X)))
    for past, future in TimeSeriesSplit(2).split(rows):
        estimator = TemporalClassifier("day", **QUICK).fit(rows.iloc[past], Y.iloc[past])
        estimator.predict(rows.iloc[future])


def test_no_moment_of_a_refit_shows_a_report_beside_another_model(estimator, monkeypatch):
    folder = FitFolder(Path("out"))
    files = folder.model / "weights.safetensors", folder.report, folder.holdout
    estimator.model_.save_with_results(folder, dict.fromkeys(files[1:], "old"))
    old, new, moments = files[0].read_bytes(), estimator.model_.with_record("{}"), []

    with pytest.raises(UserError, match=r"Cannot write .*weights"), room_for(100):
        new.save_with_results(folder, dict.fromkeys(files[1:], "new"))
    assert [file.read_bytes() for file in files] == [old, b"old", b"old"]

    def replace(source, target, rename=Path.replace):
        rename(source, target)
        age = "old" if files[0].read_bytes() == old else "new"
        moments.append({age, *(file.read_text() for file in files[1:] if file.exists())})

    monkeypatch.setattr(Path, "replace", replace)
    new.save_with_results(folder, dict.fromkeys(files[1:], "new"))
    assert moments == [{"new"}] * 4
    assert all(file.exists() for file in files)


def test_a_full_disk_while_the_earlier_model_is_kept_gives_a_plain_message(estimator):
    folder = FitFolder(Path("out"))
    estimator.save(folder.model)
    with pytest.raises(UserError, match=r"to out/previous: File too large\.$"), room_for(100):
        folder.keep_model()
