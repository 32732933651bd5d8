"""Telling Snakemake's graph of jobs what is due, and planning the jobs that it then picks."""

import os
import time
import uuid
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from twa.errors import UserError
from twa.machine.imports import gc_paused
from twa.planning.due import Due
from twa.planning.frozen import freeze
from twa.planning.rule_values import RuleValues, Wildcards, plain_errors
from twa.planning.turns import Turn, turn_folder, turns_of
from twa.settings.sections import Resources
from twa.storage import layout
from twa.storage.files import read_json, write_json

InputFunction = Callable[[Wildcards], list[str]]


class Dag(RuleValues):
    """Snakemake would go by the files' times. So an input is marked ancient unless it is about to
    be made, and a job whose folder is outdated is forced.
    """

    def __init__(self, workflow: Any, overrides: dict[str, Any]) -> None:
        # Inside a cluster's job, Snakemake reads the rules twice more before it runs the command.
        # All is planned by then, so the methods answer as little as they can.
        self._in_cluster_job = not workflow.is_main_process
        with gc_paused():  # Checking the config imports every plug-in that it names.
            super().__init__(workflow.basedir, overrides, is_checked=self._in_cluster_job)
        self._workflow = workflow
        # A turn's only declared output, for which the rules of its results wait. The name is new
        # in each run, so that the file of an earlier turn cannot count.
        self._token = f"turn-{uuid.uuid4().hex[:8]}"

    def needs(self, pattern: str) -> InputFunction:
        """The inputs of the job that makes a folder. If a turn makes it, that comes first."""

        def paths(wildcards: Wildcards) -> list[str]:
            if self._in_cluster_job:
                return []
            job = self._job(pattern, wildcards)
            self.check_extras(job)
            with plain_errors():
                self._force_if_outdated(layout.result_of(job.folder))
                token = self._token_of_turn_making(job.folder) if job.folder in self._due else []
                return [*self._ancient_unless_due(self._due.inputs(job.folder)), *token]

        return paths

    def needs_of_turn(self, wildcards: Wildcards) -> list[str]:
        if self._in_cluster_job:
            return []
        with plain_errors():
            inputs = self._job("{folder}", wildcards).inputs
            return self._ancient_unless_due(self._due.files_to_await(inputs))

    def needs_of_by_product(self, wildcards: Wildcards) -> list[str]:
        folder = self._job("{folder}", wildcards).folder
        path = f"{folder}/{wildcards['by_product']}"
        with plain_errors():
            if not layout.is_by_product(path):
                raise UserError(f"No stage makes '{path}'. docs/targets.md lists the paths.")
            if folder in self._due:  # An unfinished training has a history too.
                self._workflow.dag.forcefiles.add(self.path(path))
            token = self._token_of_turn_making(folder) if self._due.is_lost(path) else []
            return [*self._ancient_unless_due([layout.result_of(folder)]), *token]

    def needs_of_settings(self, wildcards: Wildcards) -> list[str]:
        if self.is_stale(wildcards):
            self._workflow.dag.forcefiles.add(self.path(wildcards["folder"], layout.SETTINGS))
        return []

    def turn_threads(self, wildcards: Wildcards) -> int:
        if self._in_cluster_job:
            return self._resources_of_turn(wildcards).threads
        return self._job("{folder}", wildcards).resources.threads

    def turn_resources(self) -> dict[str, Any]:
        return self.requests(self._resources_of_turn)

    def _resources_of_turn(self, wildcards: Wildcards) -> Resources:
        folder = wildcards["folder"]
        if self._in_cluster_job:
            return Resources(**read_json(self.project.results / folder / layout.TURN)["resources"])
        if folder in self._turns:
            return self._turns[folder].resources
        return self._job("{folder}", wildcards).resources

    def start(self) -> None:
        """Freeze the settings of each job, so that it cannot see edits made while it queues."""
        work = [folder for turn in self._turns.values() for folder in turn.work]
        for folder in dict.fromkeys([*self._folders_to_make(), *work]):
            freeze(self.project, folder, layout.PLANNED)
        for turn in self._turns.values():
            self._write_turn(turn)
        self._redate_inputs_from_the_future()
        if not self._workflow.non_local_exec:
            trainings = [folder for folder in work if layout.match(layout.RUN, folder)]
            self.warn_if_without_gpu(trainings)

    def finish(self) -> None:
        """Snakemake leaves an empty log for each turn, whose stages keep their own."""
        for folder in self._turns:
            for file in (self.project.results / folder).glob("turn-*"):
                file.unlink()

    @cached_property
    def _due(self) -> Due:
        dag = self._workflow.dag
        forced = {layout.folder_of(path) for path in self._under_results(dag.forcefiles)}
        due = Due(self.project, {rule.name for rule in dag.forcerules}, forced)
        due.restore_what_is_lost(self._targets())
        return due

    def _targets(self) -> list[str]:
        """The results that the user named, or that a named rule such as `tables` stands for."""
        dag = self._workflow.dag
        of_rules = [file for rule in dag.targetrules for file in rule.expand_input({})[0]]
        paths = self._under_results([*dag.targetfiles, *of_rules])
        # A user's own rule may make other files there, and a settings.json needs no inputs.
        return [
            p for p in paths if layout.is_made_by_a_stage(p) and not p.endswith(layout.SETTINGS)
        ]

    @cached_property
    def _turns(self) -> dict[str, Turn]:
        dag = self._workflow.dag
        by_products = [job.output[0] for job in dag.needrun_jobs() if job.name == "by_product"]
        asked = self._under_results([*dag.targetfiles, *by_products])
        turns = turns_of(self.project, self._folders_to_make(), asked)
        return {turn.folder: turn for turn in turns}

    def _folders_to_make(self) -> list[str]:
        jobs = self._workflow.dag.needrun_jobs()
        plans = self._under_results([job.params.get("planned") or "" for job in jobs])
        folders = map(layout.folder_of, plans)
        # After a crash Snakemake repeats its bookkeeping, also for a turn that had finished.
        return [f for f in folders if f in self._due or not turn_folder(self.project, f)]

    def _write_turn(self, turn: Turn) -> None:
        file = self.project.results / turn.folder / layout.TURN
        recordings = set(turn.recordings)
        if file.exists() and file.with_name(layout.CHECKPOINT).exists():
            # An unfinished training can resume only with the recordings that it began with.
            recordings.update(read_json(file)["recordings"])
        kept = [name for name in layout.RECORDINGS if name in recordings]
        plan = {"folder": turn.folder, "work": turn.work, "recordings": kept}
        write_json(file, plan | {"resources": turn.resources.model_dump()})

    def _redate_inputs_from_the_future(self) -> None:
        """Snakemake fails a job whose input is dated later than its output."""
        for file in {file for job in self._workflow.dag.needrun_jobs() for file in job.input}:
            if Path(file).exists() and Path(file).stat().st_mtime > time.time():
                os.utime(file)

    def _force_if_outdated(self, path: str) -> None:
        if self._due.is_outdated(layout.folder_of(path)):
            self._workflow.dag.forcefiles.add(self.path(path))

    def _token_of_turn_making(self, folder: str) -> list[str]:
        turn = turn_folder(self.project, folder)
        return [self.path(turn, self._token)] if turn else []

    def _ancient_unless_due(self, paths: list[str]) -> list[str]:
        return [
            self.path(path) if layout.folder_of(path) in self._due else ancient(self.path(path))
            for path in paths
        ]

    def _under_results(self, files: Any) -> set[str]:
        results = self.project.results
        paths = (Path(file) for file in files)
        return {p.relative_to(results).as_posix() for p in paths if p.is_relative_to(results)}
