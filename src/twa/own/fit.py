"""`twa fit`: compare strategies on the latest periods, then refit on all of them for use."""

import gc
from pathlib import Path

import pyarrow as pa

from twa.data.table.description import Description
from twa.files import write_text
from twa.own.findings import findings
from twa.own.folder import FitFolder
from twa.own.holdout import Holdout
from twa.own.overview import look_at
from twa.own.plan import Choices, Planner
from twa.own.report import write_report
from twa.own.running import Machine, run_workflow


def fit(
    description: Description, out: Path, choices: Choices, machine: Machine, dry_run: bool
) -> None:
    folder = FitFolder(out)
    folder.check_free(description)
    planner = Planner(description, choices)
    overview = look_at(planner.description)
    plan = planner.plan(overview)
    print(overview.text())
    print(
        f"{'Model:':12}{plan.holdout.model}, with the strategy {plan.final.strategy}; "
        f"compared: {', '.join(plan.strategies)}; seeds: {len(plan.seeds)}\n",
        flush=True,
    )
    if dry_run:
        return
    # The jobs read the table again, and need its memory.
    gc.collect()
    pa.default_memory_pool().release_unused()

    with folder.claimed(planner.description):
        run_workflow(plan, folder.work, machine)
        from twa.own.saving import save_model  # It imports torch.

        results = folder.work / "results"
        holdout = Holdout(plan, overview, results)
        notes = save_model(plan, planner.description, overview, folder)
        found = findings(holdout, notes.get("reason"))
        write_text(folder.summary, (results / plan.holdout.folder / "summary.csv").read_text())
        write_report(folder.report, planner.description, holdout, found)
    print("", *(finding.text for finding in found), "", sep="\n")
    print(f"Report:  {folder.report}\nSummary: {folder.summary}\nModel:   {folder.model}")
