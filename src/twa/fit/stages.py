"""The core's stages on one table, called on values."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from twa.data.store import Prepared, Store
from twa.evaluation.evaluate import evaluate
from twa.fit.cache import NoCache, Values
from twa.fit.plan import Plan
from twa.settings.specs import ResultSpec
from twa.strategies.base import Mixture, TrainedRun
from twa.strategies.fitting import fit_strategy
from twa.system.devices import claim_device
from twa.system.guest import borrowed_gpu, own_threads
from twa.system.layout import RECORDINGS, Recorded, Result, Run
from twa.system.runtime import Runtime
from twa.training.experts import fine_tune
from twa.training.setup import Setup
from twa.training.train import train


@dataclass(frozen=True)
class Stages:
    plan: Plan
    data: Path | Prepared
    runtime: Runtime
    cache: NoCache
    jobs: int = 1
    """How many of a strategy's trainings run at once, each in a thread."""

    def fitted(self, result: Result) -> tuple[TrainedRun, Mixture]:
        """Train at each origin that the strategy needs, then fit the strategy."""
        spec = self.plan.result_spec(result)
        trained = self._trained(spec)

        def fit() -> Values:
            with self.computing():
                return fit_strategy(trained)[0].state_dict()

        state = self.cache.values("fit", result.folder, spec, self._fingerprint, fit)
        return trained, Mixture.from_state_dict(state)

    def metrics(self, result: Result) -> dict[str, Any]:
        """The same, followed by its scores on the periods that the training did not see."""
        return dict(self._evaluated(result)["metrics"])

    def tested(self, result: Result) -> tuple[TrainedRun, Mixture]:
        """As `fitted`, for a result whose `metrics` are wanted too, so that it is fitted once."""
        mixture = Mixture.from_state_dict(self._evaluated(result)["mixture"])
        return self._trained(self.plan.result_spec(result)), mixture

    def _evaluated(self, result: Result) -> Values:
        spec = self.plan.result_spec(result)

        def score() -> Values:
            trained = self._trained(spec)
            with self.computing():
                mixture, facts = fit_strategy(trained)
                metrics, _ = evaluate(trained, mixture, facts)
            return {"metrics": metrics, "mixture": mixture.state_dict()}

        return self.cache.values("evaluate", result.folder, spec, self._fingerprint, score)

    def _trained(self, spec: ResultSpec) -> TrainedRun:
        runs = {spec.sources: spec.run} | spec.origins
        recordings_of = partial(self._recordings, spec)
        if self.jobs == 1:
            recordings = [recordings_of(run) for run in runs.values()]
        else:
            with ThreadPoolExecutor(self.jobs) as pool:
                recordings = list(pool.map(recordings_of, runs.values()))
        with self.computing():
            trainings = dict(zip(runs, recordings, strict=True))
            return TrainedRun(spec, self.runtime, self.data, trainings)

    def _recordings(self, result: ResultSpec, run: Run) -> Values:
        """Of one training, with the experts that the result needs."""
        spec = self.plan.run_spec(run)
        runtime = replace(self.runtime, recordings=self._wanted_recordings)
        setup = cache(lambda: Setup(spec, runtime, self.data))

        def resumable(stage: str, folder: str, key: Any, work: Callable[..., Values]) -> Values:
            def make() -> Values:
                with self.computing(), self.cache.log(stage, folder):
                    return work(setup(), checkpoint=self.cache.checkpoint(folder, setup(), key))

            return self.cache.values(stage, folder, spec, key, make)

        made = resumable("train", run.folder, self._fingerprint, train)
        if not result.experts:
            return made
        folder = run.experts_folder(result.needs().experts or "")
        tune = partial(fine_tune, settings=result.experts, trained=made)
        key = [self._fingerprint, result.experts.model_dump()]
        return made | resumable("experts", folder, key, tune)

    @cached_property
    def _wanted_recordings(self) -> tuple[Recorded, ...]:
        """With a cache all are kept, so that a later fit can try any strategy on them."""
        if self.cache.outlasts_the_fit:
            return RECORDINGS
        spec = self.plan.result_spec(self.plan.final)
        wanted = {*spec.needs().recordings, *(spec.experts.starts_from() if spec.experts else ())}
        return tuple(name for name in RECORDINGS if name in wanted)

    @cached_property
    def _fingerprint(self) -> str:
        return Store(self.data).fingerprint

    @contextmanager
    def computing(self) -> Iterator[None]:
        """A guest's threads and GPU are borrowed for this long."""
        with ExitStack() as stack:
            if self.runtime.is_guest:
                stack.enter_context(own_threads(self.runtime.threads))
                if claim_device(self.runtime).type == "cuda":
                    stack.enter_context(borrowed_gpu())
            yield
