"""What `twa fit` does around the pipeline: read the files, claim the folder, write the results."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pandas as pd

from twa.cli._table import terminal_width
from twa.cli._workflow import WorkflowTrainer
from twa.data.store import Dataset
from twa.fit import pipeline
from twa.fit.cache import DiskCache
from twa.fit.folder import FitFolder
from twa.fit.model_files import is_model_folder
from twa.fit.plan import Choices, Planner, Study, study_table
from twa.fit.reading.description import Description
from twa.fit.reading.files import read_files
from twa.fit.report.fit_report import fit_report
from twa.fit.trainer import LocalTrainer, Trainer, runtime_for
from twa.system.spreadsheet import csv_of


def fit_files(
    description: Description,
    choices: Choices,
    out: Path,
    profile: str | None,
    cores: int | None,
    dry_run: bool,
) -> None:
    folder = FitFolder(out)
    folder.check_free(description)
    choices = replace(choices, earlier_task=folder.earlier_task())
    Planner(description, choices)  # A wrong choice is refused before the files are read.
    usable_cores = cores or len(os.sched_getaffinity(0))
    if dry_run:
        _show(study_table(read_files(description), description, choices, usable_cores)[0])
        return

    with ExitStack() as stack:

        def make_trainer(study: Study, dataset: Dataset) -> Trainer:
            _show(study)
            told = description.model_copy(update={"task": study.roles.task})
            # Only now, so that a table that is refused leaves no folder behind.
            lock = stack.enter_context(folder.claimed(told))
            if profile:
                assert isinstance(study.roles, Description)
                return WorkflowTrainer(study.plan, study.roles, folder.work, profile, cores, lock)
            runtime = runtime_for(study.plan, usable_cores, folder.work / "downloads")
            cache = DiskCache(folder.work / "cache")
            return LocalTrainer.of(study.plan, dataset, runtime, cache, cores=usable_cores)

        result = pipeline.fit(
            read_files(description),
            description,
            choices,
            make_trainer,
            reading_threads=usable_cores,
            with_holdout=True,
        )
        model, holdout, comparison = result.model, result.holdout, result.comparison
        assert holdout is not None
        assert comparison is not None

        files = [Path(file).name for file in description.files]
        report = fit_report(holdout, comparison, model.card, description.label, files)
        summary = pd.DataFrame(
            [["erm", *row] for row in comparison.summary()],
            columns=["algorithm", "strategy", "mean", "std", "seeds"],
        )
        texts = {
            folder.report: report.html,
            folder.summary: csv_of(summary),
            folder.holdout: csv_of(holdout.predictions),
        }
        is_replacing = is_model_folder(folder.model) and not model.is_saved_in(folder.model)
        if is_replacing:
            folder.keep_model()
        model.save_with_results(folder, texts)
    print("", report.for_terminal(terminal_width()), "", sep="\n")
    print(f"Report:  {folder.report}\nSummary: {folder.summary}\nHoldout: {folder.holdout}")
    kept = f" (the one that it replaces is now {folder.previous})" if is_replacing else ""
    print(f"Model:   {folder.model}{kept}")


def _show(study: Study) -> None:
    plan = study.plan
    trees = " and trees" if study.overview.has_trees else ""
    print(study.overview.text())
    print(
        f"{'Model:':12}{plan.holdout.model}{trees}, with the strategy {plan.final.strategy}; "
        f"compared: {', '.join(plan.strategies)}; seeds: {len(plan.seeds)}\n",
        flush=True,
    )
