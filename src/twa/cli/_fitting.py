"""What `twa fit` does: compare strategies on the latest periods, and refit on all for use."""

import gc
import os
from pathlib import Path

import pyarrow as pa

from twa.cli._table import terminal_width
from twa.cli._workflow import Workflow
from twa.fit.assembly import assemble
from twa.fit.cache import DiskCache
from twa.fit.comparison import Outcomes, compare, compare_seeds, other_seeds_meanwhile
from twa.fit.fit import Study, prepare, runtime_for
from twa.fit.folder import FitFolder
from twa.fit.holdout import averaging_of, hold_out, remembering, report_of
from twa.fit.model import FittedModel
from twa.fit.model_files import is_model_folder
from twa.fit.plan import Choices, Planner
from twa.fit.reading.description import Description
from twa.fit.reading.files import read_files
from twa.fit.report.holdout import Holdout
from twa.fit.stages import Stages
from twa.system.files import write_text
from twa.system.spreadsheet import csv_of, write_csv

_Made = tuple[FittedModel, Holdout, Outcomes]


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
    Planner(description, choices)  # A wrong choice is refused before the files are read.
    usable_cores = cores or len(os.sched_getaffinity(0))
    study, dataset = Study.of(read_files(description), description, choices, usable_cores)
    _show(study)
    if dry_run:
        return

    with folder.claimed(description) as lock:
        if profile:
            del dataset
            model, holdout, outcomes = _through_the_workflow(study, folder, profile, cores, lock)
        else:
            runtime = runtime_for(study.plan, usable_cores, folder.work / "downloads")
            stages = prepare(study.plan, dataset, runtime, DiskCache(folder.work / "cache"))
            del dataset
            _release_memory()
            model, holdout, outcomes = _on_this_machine(study, stages, usable_cores)
        is_replacing = is_model_folder(folder.model) and not model.is_saved_in(folder.model)
        if is_replacing:
            folder.keep_model()
        model.save(folder.model)
        averaging = averaging_of(outcomes, study)
        summary = [["erm", *row] for row in averaging.summary()]
        write_csv(folder.summary, ["algorithm", "strategy", "mean", "std", "seeds"], summary)
        write_text(folder.holdout, csv_of(holdout.predictions))
        files = [Path(file).name for file in description.files]
        report = report_of(holdout, averaging, model, description.label, files)
        report.save(folder.report)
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


def _release_memory() -> None:
    """The table is no longer needed, and training can use the room."""
    gc.collect()
    pa.default_memory_pool().release_unused()


def _on_this_machine(study: Study, stages: Stages, cores: int) -> _Made:
    with other_seeds_meanwhile(stages, cores) as seeds:
        compare_seeds(stages, seeds)
        model = assemble(*stages.fitted(study.plan.final), study.overview, study.roles)
        holdout, tested = hold_out(*stages.tested(study.plan.tested), study)
        model = remembering(model, holdout, tested, study)
    return model, holdout, compare(stages)


def _through_the_workflow(
    study: Study, folder: FitFolder, profile: str, cores: int | None, lock: int
) -> _Made:
    assert isinstance(study.roles, Description)
    workflow = Workflow(study.plan, study.roles, folder.work)
    workflow.run(profile, cores, lock)
    model = assemble(*workflow.fitted(study.plan.final), study.overview, study.roles)
    holdout, tested = hold_out(*workflow.fitted(study.plan.tested), study)
    return remembering(model, holdout, tested, study), holdout, workflow.outcomes()
