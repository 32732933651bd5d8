"""The summarize stage: each method's accuracy, or RMSE, on one split."""

from twa.paper.report.specs import SummarySpec
from twa.scores.summaries import headline, mean_and_std
from twa.system.files import read_json
from twa.system.layout import SUMMARY
from twa.system.runtime import Runtime
from twa.system.spreadsheet import write_csv


def run(spec: SummarySpec, runtime: Runtime) -> None:
    rows = []
    for method in spec.methods:
        files = [runtime.results / spec.split.result(method, seed).metrics for seed in spec.seeds]
        accuracies = [metrics[headline(metrics)] for metrics in map(read_json, files)]
        rows.append([*method.split("/"), *mean_and_std(accuracies), len(accuracies)])
    header = ["algorithm", "strategy", "mean", "std", "seeds"]
    write_csv(runtime.results / spec.split.folder / SUMMARY, header, rows)
