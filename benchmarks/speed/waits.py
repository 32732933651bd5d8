"""What users wait for, from the command to its result, with every start-up."""

import io
import sys

import pandas as pd
from costs import seconds
from helpers.own_data import ROLES, orders
from helpers.support import Clone

TREES = """
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
past, future = (pd.read_csv(f, parse_dates=["day"], dtype={"shop": "category"})
                for f in ("past.csv", "future.csv"))
inputs = lambda t: t.drop(columns="outcome").assign(day=t.day.astype("int64"))
trees = HistGradientBoostingClassifier(random_state=0).fit(inputs(past), past.outcome)
print("prediction", *trees.predict(inputs(future)), sep="\\n")
"""


def quickstart(folder, machine):
    clone = Clone(folder)
    return {"seconds": seconds(lambda: clone.run("snakemake", "--cores", str(machine.threads)))}


def fit_and_predict(folder, machine):
    """The waits for twelve months of made-up orders, of which the last two are predicted."""
    clone, table, said = Clone(folder), orders(12_000), []
    table[:10_000].to_csv(folder / "past.csv", index=False)
    table[10_000:].to_csv(folder / "future.csv", index=False)

    def fit():
        clone.run("twa", "fit", "past.csv", *ROLES, "--out=out", f"--cores={machine.threads}")

    def predict():
        clone.run("twa", "predict", "out", "future.csv", "-o", "predicted.csv")

    def accuracy(file):
        return 100 * (pd.read_csv(file).prediction == table.outcome[10_000:].to_numpy()).mean()

    return {
        "seconds": seconds(fit),
        "predict_seconds": seconds(predict),
        "accuracy": accuracy(folder / "predicted.csv"),
        "trees_seconds": seconds(lambda: said.append(clone.run(sys.executable, "-c", TREES))),
        "trees_accuracy": accuracy(io.StringIO(said[0])),
    }
