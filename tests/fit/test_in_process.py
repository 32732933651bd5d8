"""An estimator changes nothing in the process that calls it."""

import json
import logging
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers.own_data import orders
from sklearn.model_selection import TimeSeriesSplit, cross_val_score

from twa import TemporalClassifier
from twa.averaging.randomness import drawing_from
from twa.training.loop import Loop

TABLE = orders(400).assign(words=lambda table: table.shop + " " + table.outcome)
X, Y = TABLE.drop(columns=["outcome", "words"]), TABLE.outcome

WATCHED = """
import json, os, pickle, sys
from helpers.own_data import orders
from twa import TemporalClassifier, TemporalRegressor

table, touched = orders(300), []

def watch(event, arguments):
    if event == "open" and (arguments[2] or 0) & (os.O_WRONLY | os.O_RDWR):
        touched.append(str(arguments[0]))
    if event in ("os.mkdir", "os.rename", "subprocess.Popen"):
        touched.append(f"{event} {arguments[0]}")

sys.addaudithook(watch)
X = table[["day", "price", "shop"]]
classifier = TemporalClassifier("day", steps=10).fit(X, table.outcome)
pickle.loads(pickle.dumps(classifier)).predict(X)
TemporalRegressor("day", steps=10, strategy="twa").fit(X, table.price**2).predict_interval(X)
print(json.dumps([touched, list(sys.modules)]))
"""


def test_it_writes_no_file_and_imports_neither_planning_nor_snakemake(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=":")
    printed = subprocess.check_output([sys.executable, "-B", "-c", WATCHED])
    touched, modules = json.loads(printed)
    assert touched == []
    assert not [name for name in modules if name.startswith(("twa.paper.jobs", "snakemake"))]
    assert not list(Path().iterdir())


def probabilities(seed, **settings):
    estimator = TemporalClassifier("day", steps=20, random_state=seed, **settings)
    table = TABLE[["day", "words"]] if "text" in settings else X
    return estimator.fit(table, Y).predict_proba(table)


def state_of_the_process():
    with ThreadPoolExecutor(1) as new_thread:
        threads = torch.get_num_threads(), new_thread.submit(torch.get_num_threads).result()
    return {
        "threads": threads,
        "random": (random.getstate(), np.random.get_state()[1].tolist()),
        "torch's random": torch.get_rng_state().tolist(),
        "logging": (logging.root.manager.disable, logging.getLogger("twa").handlers[:]),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
    }


def test_the_callers_state_is_the_same_while_it_trains_and_after(monkeypatch):
    torch.set_num_threads(3)
    before, during, run = state_of_the_process(), [], Loop.run

    def run_and_look(loop):
        seconds = run(loop)
        with ThreadPoolExecutor(1) as onlooker:
            during.append(onlooker.submit(state_of_the_process).result())
        assert torch.get_num_threads() == 1
        return seconds

    monkeypatch.setattr(Loop, "run", run_and_look)
    probabilities(0, model="wide-deep", strategy="twa")
    assert during == [before]
    assert state_of_the_process() == before


def test_four_threads_give_what_one_after_another_do_while_the_caller_draws():
    settings = [{}, {"strategy": "twa"}, {"model": "wide-deep"}, {"text": "words"}]
    in_turn = [probabilities(seed, **each) for seed, each in enumerate(settings)]
    torch.manual_seed(5)
    draws = []
    with ThreadPoolExecutor(4) as pool:
        fits = [pool.submit(probabilities, seed, **each) for seed, each in enumerate(settings)]
        while not all(fit.done() for fit in fits):
            draws.append(torch.rand(1))
            threading.Event().wait(0.01)
    for fit, expected in zip(fits, in_turn, strict=True):
        assert np.array_equal(fit.result(), expected)
    torch.manual_seed(5)
    assert draws == [torch.rand(1) for _ in draws]


def test_the_number_of_jobs_changes_nothing_and_the_seed_does():
    alone = probabilities(0)
    assert np.array_equal(probabilities(0, n_jobs=3), alone)
    assert not np.array_equal(probabilities(1), alone)


def test_only_a_config_that_it_is_given_changes_a_fit():
    plain = probabilities(0, strategy="last")
    Path("config.local.yaml").write_text("models: {time-mlp: {hidden: [3]}}\n")
    assert np.array_equal(probabilities(0, strategy="last"), plain)
    narrow = {"models": {"time-mlp": {"hidden": [3]}}}
    assert not np.array_equal(probabilities(0, strategy="last", config=narrow), plain)


def test_ctrl_c_reaches_the_caller_and_leaves_the_earlier_fit(monkeypatch):
    estimator = TemporalClassifier("day", steps=20, strategy="last").fit(X, Y)
    before = estimator.predict(X)
    monkeypatch.setattr(Loop, "_check_loss", lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(X, Y.str.upper())
    assert np.array_equal(estimator.predict(X), before)
    with pytest.raises(KeyboardInterrupt):
        cross_val_score(estimator, X, Y, cv=TimeSeriesSplit(2))


def test_it_does_not_seed_the_callers_card(monkeypatch):
    seeds = []
    for name in "manual_seed", "manual_seed_all":
        monkeypatch.setattr(torch.cuda, name, seeds.append)
    probabilities(3, strategy="twa", config={"device": "cpu"})
    assert not seeds
    torch.manual_seed(3)
    assert seeds == [3]


def test_parameters_may_be_numpys_and_columns_cut_or_sparse():
    def fitted(rows, whole, listed):
        config = {"models": {"time-mlp": {"hidden": [whole(8)]}}}
        numbers = {"steps": 20, "period": 4, "random_state": 1, "n_jobs": 1}
        settings = {key: whole(value) for key, value in numbers.items()}
        settings |= {"keep": listed(["price"]), "config": config, "strategy": "last"}
        return TemporalClassifier("day", **settings).fit(rows, Y).predict_proba(rows)

    odd = X.assign(band=pd.cut(X.price, 3), weight=X.weight.astype("Sparse[float]"))
    plain = X.assign(band=odd.band.astype(str))
    assert np.array_equal(fitted(odd, np.int64, pd.Index), fitted(plain, int, list))


def draws_of_every_kind():
    layers = torch.nn.Sequential(
        torch.nn.Embedding(5, 4), torch.nn.Dropout(), torch.nn.Linear(4, 2)
    )
    plain = (
        torch.rand(2),
        torch.randn_like(torch.ones(2)),
        torch.randperm(9),
        torch.randint(9, (4,)),
    )
    return torch.cat([layers(torch.arange(5)).flatten(), *plain])


def test_a_generator_of_ones_own_gives_the_draws_of_the_processs():
    torch.manual_seed(3)
    expected, state = draws_of_every_kind(), torch.get_rng_state()
    with drawing_from(torch.Generator().manual_seed(3)):
        assert torch.equal(draws_of_every_kind(), expected)
    assert torch.equal(torch.get_rng_state(), state)


def test_random_state_means_what_it_does_in_scikit_learn():
    table = orders(200)

    def probabilities(random_state):
        quick = {"steps": 5, "strategy": "last", "period": 3, "random_state": random_state}
        model = TemporalClassifier("day", **quick).fit(table[["day", "price"]], table.outcome)
        return model.predict_proba(table[:5]).tolist()

    shared = np.random.RandomState(4)
    first, second = probabilities(shared), probabilities(shared)
    assert first != second
    np.random.seed(4)
    assert [probabilities(None), probabilities(None)] == [first, second]
