"""`twa fit --profile`: the same trainings as jobs of the workflow, for a cluster."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import yaml

from twa.errors import UserError
from twa.fit.columns.fingerprint import fingerprint
from twa.fit.plan import DATASET, Plan
from twa.fit.reading.description import Description
from twa.fit.trainer import HoldoutMetrics
from twa.paper.jobs.project import Project
from twa.settings.home import packaged_home
from twa.settings.sections import Resources
from twa.settings.specs import ResultSpec
from twa.strategies.base import Mixture, TrainedRun
from twa.strategies.fitting import fitted_mixture
from twa.system import layout
from twa.system.files import read_json, write_text


class WorkflowTrainer:
    """A trainer that hands every training to Snakemake, and reads the results from its folder."""

    def __init__(
        self,
        plan: Plan,
        description: Description,
        work: Path,
        profile: str,
        cores: int | None,
        lock: int,
    ) -> None:
        # The jobs read the files themselves, so the config names those in place of the rows.
        entry = description.model_dump(mode="json", exclude_defaults=True)
        entry |= {"module": "table", "contents": fingerprint(description).model_dump()}
        datasets = plan.changes["datasets"] | {DATASET: entry}
        config = plan.changes | {"results": "results", "datasets": datasets}
        text = yaml.safe_dump(config, sort_keys=False)
        write_text(work / "config.local.yaml", f"# Written anew by each twa fit.\n{text}")
        self._plan, self._work = plan, work
        self._profile, self._cores, self._lock = profile, cores, lock
        self._project = Project(packaged_home(), working=work)

    @contextmanager
    def comparing_strategies(self) -> Iterator[None]:
        """Run all the jobs, the final model's too, before the block."""
        self._run_snakemake()
        yield

    def computing(self) -> AbstractContextManager[None]:
        return nullcontext()

    def fitted(self, result: layout.Result) -> tuple[TrainedRun, Mixture]:
        spec = self._project.job(result.folder).spec
        assert isinstance(spec, ResultSpec)
        runtime = replace(self._project.runtime(Resources(), cores=1), device="cpu")
        trained = TrainedRun(spec, runtime)
        return trained, fitted_mixture(trained)[0]

    def evaluated(self, result: layout.Result) -> tuple[TrainedRun, Mixture]:
        return self.fitted(result)

    def holdout_metrics(self) -> HoldoutMetrics:
        metrics: HoldoutMetrics = {strategy: [] for strategy in self._plan.strategies}
        for seed in self._plan.seeds:
            for result in self._plan.compared(seed):
                metrics[result.strategy].append(read_json(self._project.results / result.metrics))
        return metrics

    def _run_snakemake(self) -> None:
        """Run Snakemake with the fit's lock, which unlike its own does not outlive a crash."""
        plan, profiles = self._plan, packaged_home() / "workflow/profiles"
        command = [sys.executable, "-P", "-m", "snakemake"]
        command += [f"results/{plan.holdout.folder}/{layout.SUMMARY}"]
        command += [f"results/{plan.final.metrics}"]
        command += ["--snakefile", str(packaged_home() / "Snakefile"), "--nolock"]
        command += ["--workflow-profile", str(profiles / "default")]
        command += ["--profile", _find_profile(self._profile, profiles)]
        if self._cores:
            command += ["--cores", str(self._cores)]
        # In another folder, a relative PYTHONPATH would find another twa or none.
        paths = filter(None, os.getenv("PYTHONPATH", "").split(os.pathsep))
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, paths))}
        with subprocess.Popen(
            command,
            cwd=self._work,
            env=environment,
            stdout=subprocess.DEVNULL,
            pass_fds=[self._lock],
        ) as process:
            before = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
            try:
                process.wait()
            finally:
                process.wait()  # After Ctrl-C, which it had too, its jobs are saving their state.
                signal.signal(signal.SIGTERM, before)
        if process.returncode:
            raise UserError(
                f"The workflow stopped, for the reason above. Its logs are in {self._work}. "
                "The same command carries on from where it was."
            )


def _find_profile(profile: str, packaged: Path) -> str:
    """The user's folder of that name, else the packaged one, else a name for Snakemake to find."""
    for place in Path(profile), packaged / profile:
        if any(place.glob("config*.yaml")):
            return str(place.absolute())
    return profile
