"""From a table to a model, in memory."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from twa.data.downloads.fetch import obtain_all
from twa.data.store import Dataset
from twa.fit.assembly import assemble
from twa.fit.cache import NoCache
from twa.fit.columns.given_labels import Labels
from twa.fit.columns.overview import Overview, look_at
from twa.fit.model import FittedModel
from twa.fit.plan import Choices, Plan, Planner
from twa.fit.reading.description import Roles
from twa.fit.reading.frames import table_of
from twa.fit.reading.table import Table
from twa.fit.stages import Stages
from twa.settings.specs import FetchSpec
from twa.system.runtime import Runtime

_GUESTS_DOWNLOADS = "~/.cache/twa/downloads"


def fit_model(
    frame: Any,
    roles: Roles,
    choices: Choices,
    labels: Labels | None = None,
    jobs: int = 1,
    weights: NDArray[Any] | None = None,
) -> tuple[FittedModel, list[str]]:
    """The model for the future, trained on all rows, and notes on how they were read.

    `frame` is a pandas, polars or Arrow table, and `labels` are needed unless it has them.
    Nothing in the process is changed, and no file is written but pretrained weights.
    """
    table = table_of(frame, roles.time, labels, weights)
    study, stages = as_guest(table, roles, choices, jobs, NoCache())
    trained, mixture = stages.fitted(study.plan.final)
    with stages.computing():
        return assemble(trained, mixture, study.overview, study.roles), study.overview.notes


@dataclass(frozen=True)
class Study:
    """How a table was understood, and what is to be trained on it."""

    roles: Roles
    overview: Overview
    plan: Plan

    @classmethod
    def of(
        cls, table: Table, roles: Roles, choices: Choices, threads: int = 1
    ) -> tuple["Study", Dataset]:
        """The dataset comes apart, so that its memory can be freed once it is prepared."""
        planner = Planner(roles, choices)
        if planner.image_size != roles.image_size:
            roles = roles.model_copy(update={"image_size": planner.image_size})
        if planner.has_trees:
            roles = roles.model_copy(update={"for_trees": True})
        overview, dataset = look_at(table, roles, threads)
        overview.notes.extend(planner.advice(overview))
        return cls(roles, overview, planner.plan(overview)), dataset


def as_guest(
    table: Table, roles: Roles, choices: Choices, jobs: int, cache: NoCache
) -> tuple[Study, Stages]:
    """Ready to train inside another program."""
    study, dataset = Study.of(table, roles, choices)
    runtime = replace(runtime_for(study.plan, cores=1, downloads=_GUESTS_DOWNLOADS), is_guest=True)
    return study, replace(prepare(study.plan, dataset, runtime, cache), jobs=jobs)


def runtime_for(plan: Plan, cores: int, downloads: str | Path) -> Runtime:
    """`downloads` serves unless the user's config names a folder."""
    config, resources = plan.config, plan.resources
    return Runtime(
        results=Path(),
        downloads=Path(config.downloads if "downloads" in plan.changes else downloads).expanduser(),
        device=config.device if resources.gpus else "cpu",
        threads=min(resources.threads, cores),
        checkpoint_minutes=config.checkpoint_minutes,
        mirrors=config.mirrors,
    )


def prepare(plan: Plan, dataset: Dataset, runtime: Runtime, cache: NoCache) -> Stages:
    """Fetch any pretrained weights, and store the rows."""
    spec = plan.run_spec(plan.final.run)
    checksums = plan.config.checksums
    obtain_all(FetchSpec(code={}, receipt="", plugin=spec.model, checksums=checksums), runtime)
    rows = spec.dataset.declared()
    return Stages(plan, cache.data(rows.input_kind(), rows.domains(), dataset), runtime, cache)
