"""The one thing that this project adds to Snakemake: staleness that is kept with the results.

Snakemake goes by files' times and by its notes in .snakemake/, and neither survives a copy. A rule
that names a `plan` among its parameters goes by `why_outdated` instead. Other rules are left alone.
These classes reach into Snakemake, so pyproject.toml bounds its version.
"""

import sys
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any, ClassVar

import snakemake.dag
import snakemake.jobs
import snakemake.workflow
from snakemake.exceptions import MissingRuleException

from twa.errors import UserError, plain_errors
from twa.paper.estimate.summary import gpu_warning
from twa.paper.jobs.extras import missing_extras
from twa.paper.jobs.kinds import folder_kind
from twa.paper.jobs.project import Project
from twa.paper.rules.plans import kept_recordings, plan_file, read_plan, write_plan
from twa.paper.staleness.due import why_outdated
from twa.system import layout

_IGNORED = property(lambda self: False, lambda self, value: None)


def use_staleness_of(project: Project) -> None:
    """Put these classes in the place of Snakemake's. A Snakefile calls this before its rules."""
    Dag.project = project
    snakemake.workflow.DAG = Dag
    snakemake.jobs.Job = Job


class Reason(snakemake.jobs.Reason):  # type: ignore[misc]
    """Why a planned job runs: its `causes`, a missing output, a new input, or a forcing flag."""

    updated_input = property(lambda self: set())  # Those that are merely newer.
    code_changed = params_changed = input_changed = software_stack_changed = _IGNORED
    no_metadata = outdated_metadata = _IGNORED

    def __init__(self, causes: list[str]) -> None:
        super().__init__()
        self.causes = causes

    def __bool__(self) -> bool:
        return super().__bool__() or (bool(self.causes) and not self.finished)

    def __str__(self) -> str:
        return "; ".join(filter(None, [*self.causes, super().__str__()]))

    def get_names(self) -> Iterator[str]:
        if self.causes:
            yield "settings, code or inputs have changed"
        yield from super().get_names()


class Job(snakemake.jobs.Job):  # type: ignore[misc]
    async def cleanup(self, skip_outputs: Any) -> None:
        """Delete a failed job's outputs, unless the job is one of ours.

        Snakemake would delete those of every member of a failed group.

        A stage's files are whole or absent, and its lineage says whether it finished.
        """
        if not plan_file(self):
            await super().cleanup(skip_outputs)


class Dag(snakemake.dag.DAG):  # type: ignore[misc]
    """Snakemake's graph of jobs, in which ours rerun by `why_outdated`.

    A cluster's job builds a graph too. There, everything comes from the plans.
    """

    project: ClassVar[Project]

    async def init(self, progress: bool = False) -> None:
        self._planned: set[str] = set()
        await self._drop_finished_targets()
        try:
            await super().init(progress)
        except MissingRuleException:
            self._explain_targets()
            raise

    async def update_needrun(self, create_inventory: bool = False) -> None:
        with plain_errors():
            for job, folder in self._folders(self.jobs).items():
                self._declare_kept_recordings(job, folder)
                if not isinstance(self.reason(job), Reason):
                    is_main = self.workflow.is_main_process
                    self._reason[job] = Reason(
                        why_outdated(self.project, folder) if is_main else []
                    )

        # Snakemake would repeat every training that comes from a file which it only puts back.
        readers = {job: self.depending[job] for job in self.jobs if self._is_only_put_back(job)}
        for job, all_readers in readers.items():
            self.depending[job] = {k: v for k, v in all_readers.items() if not plan_file(k)}
        await super().update_needrun(create_inventory)
        self.depending.update(readers)

    async def postprocess(self, *arguments: Any, **options: Any) -> None:
        """Write the jobs' plans, before the first job starts and after a user's checkpoint."""
        await super().postprocess(*arguments, **options)
        if self.workflow.is_main_process and self.workflow.executor_plugin:
            with plain_errors():
                self._write_plans()

    async def incomplete_files(self) -> list[Any]:
        """The half-written outputs of users' rules.

        Ours go by their lineage: a training that outlived a killed Snakemake may have finished.
        """
        own = {file for job in self._folders(self.jobs) for file in job.output}
        return [file for file in await super().incomplete_files() if file not in own]

    async def check_and_touch_output(self, job: Any, **options: Any) -> None:
        """Check a job's outputs, but for ours not their times or the benchmark.

        A copied input may be dated in the future, and a signal may cost a job its benchmark.
        """
        if plan_file(job):
            options["check_output_mtime"] = False
            options["ignore_missing_output"] = options["ignore_missing_output"] or [job.benchmark]
        await super().check_and_touch_output(job, **options)

    async def summary(self, detailed: bool = False) -> AsyncIterator[str]:
        """The lines of `--summary`, whose `status` gives our causes for our jobs."""
        causes = {
            f: self.reason(job).causes for job in self._folders(self.jobs) for f in job.output
        }
        async for line in super().summary(detailed):
            file, *columns, status, plan = line.split("\t")
            if file in causes and status != "missing":
                status = "; ".join(causes[file]) or "ok"
            yield "\t".join([file, *columns, status, plan])

    def _folders(self, jobs: Any) -> dict[Any, str]:
        """The folder under the results of each job that has a plan."""
        plans = {job: plan_file(job) for job in jobs}
        return {job: self._under_results(plan.parent) for job, plan in plans.items() if plan}

    def _under_results(self, path: str | Path) -> str:
        return Path(path).relative_to(self.project.results).as_posix()

    async def _drop_finished_targets(self) -> None:
        """Leave out the members of a group that an earlier attempt finished."""
        settings, unfinished = self.workflow.dag_settings, []
        for target in settings.target_jobs:
            rule = self.workflow.get_rule(target.rulename)
            plan = plan_file(await self.new_job(rule, wildcards_dict=target.wildcards_dict))
            if not plan or plan.exists():
                unfinished.append(target)
        settings.target_jobs = unfinished

    def _explain_targets(self) -> None:
        """Stop with the reason if a target is an unknown table or figure, and suggest a name."""
        for file in self.targetfiles:
            if Path(file).is_relative_to(self.project.results):
                folder = layout.folder_of(self._under_results(file))
                is_drawn = layout.match(layout.TABLE, folder) or layout.match(layout.FIGURE, folder)
                if is_drawn and not self.output_index.match_producers(file):
                    with plain_errors():
                        self.project.job(folder)

    def _recordings(self, job: Any, folder: str) -> tuple[layout.Recorded, ...]:
        if not self.workflow.is_main_process:
            return read_plan(self.project.results / folder / layout.PLANNED).recordings
        wanted = set(self.targetfiles).union(*self.depending[job].values())
        inside = (file for file in wanted if Path(file).is_relative_to(self.project.results))
        return kept_recordings(self.project, folder, set(map(self._under_results, inside)))

    def _declare_kept_recordings(self, job: Any, folder: str) -> None:
        """Cut a training's outputs down to the weights that it keeps.

        The rule names every recording, since outputs cannot depend on a wildcard.
        """
        if layout.match(layout.RUN, folder):
            dropped = set(layout.RECORDINGS) - set(self._recordings(job, folder))
            declared, _ = job.rule.expand_output(job.wildcards_dict)
            job.output = type(declared)(f for f in declared if Path(f).stem not in dropped)

    def _is_only_put_back(self, job: Any) -> bool:
        """Whether the job lacks a file that it would make again just as it was."""
        folder = self._folders([job]).get(job)
        if not folder or not folder_kind(folder).is_repeatable or self.reason(job).causes:
            return False
        is_forced = job.rule in self.forcerules or not self.forcefiles.isdisjoint(job.output)
        return not is_forced and not all(Path(file).exists() for file in job.output)

    def _write_plans(self) -> None:
        due = self._folders(self.needrun_jobs())
        due = {job: folder for job, folder in due.items() if folder not in self._planned}
        if due and self.workflow.touch:
            raise UserError(
                "--touch cannot bring these results up to date, since they go by their settings "
                "and code, and not by time. If a change of code was harmless, run: "
                f"twa keep {self.project.results} --reason WHY"
            )
        jobs = [self.project.job(folder) for folder in due.values()]
        if missing := missing_extras(jobs):
            raise UserError(missing[0])
        if self.workflow.dryrun:
            return
        for job, folder in due.items():
            write_plan(self.project, folder, self._recordings(job, folder))
            self._planned.add(folder)
        trainings = [job for job in jobs if layout.match(layout.RUN, job.folder)]
        if self.workflow.local_exec and (warning := gpu_warning(self.project, trainings)):
            print(f"Warning: {warning}", file=sys.stderr)
