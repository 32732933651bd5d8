"""The perturb stage: a range of Monte-Carlo trials around the averaged weights of each domain."""

import time
from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from twa.data.batches import Batch
from twa.errors import UserError
from twa.evaluation.scored import Scored
from twa.paper.flatness.perturbation import loss_changes, random_direction
from twa.settings.specs import TrialsSpec
from twa.strategies.base import Mixture, TrainedRun, with_time
from twa.strategies.fitting import fitted_mixture
from twa.system import layout
from twa.system.files import write_json
from twa.system.logs import Progress
from twa.system.provenance import stage_record
from twa.system.runtime import Runtime


def perturb(
    trained: TrainedRun, mixture: Mixture, trials: range, radii: Sequence[float]
) -> dict[str, Any]:
    """Each domain's loss, and its change in each trial at each radius."""
    started, spec = time.monotonic(), trained.spec
    sources, scored, averaged = trained.setup.sources, Scored(trained), trained.averaged(mixture)

    def losses(model: nn.Module, batch: Batch) -> Tensor:
        outputs = with_time(model, batch.x, batch.t).float()
        return scored.batch_loader.objective.loss(outputs, batch.y, "none")

    architecture = averaged.at(0.0)
    if not list(architecture.parameters()):
        raise UserError(f"The model of {spec.run.algorithm} has no parameters to perturb.")
    directions = [random_direction(architecture, spec.run.seed, trial) for trial in trials]

    domains: list[dict[str, Any]] = []
    progress = Progress(len(list(scored)), unit="domain")
    for domain, is_target, rows in scored:
        model = averaged.at(sources.scaled(domain.time))
        batches = scored.batch_loader.sweep(rows)
        loss, changes = loss_changes(model, batches, losses, directions, radii)
        if not changes.isfinite().all():
            raise UserError(
                f"The loss on domain {domain.name} is not finite within radius "
                f"{max(radii):g}. Lower flatness.radii."
            )
        about_domain = {
            "name": domain.name,
            "time": domain.time,
            "target": is_target,
            "n": len(rows),
        }
        domains.append(about_domain | {"loss": loss, "changes": changes.tolist()})
        progress.show(len(domains))

    record = stage_record(trained.setup.device, time.monotonic() - started)
    return {"trials": list(trials), "radii": radii, "domains": domains, **record}


def run(spec: TrialsSpec, runtime: Runtime) -> None:
    trained = TrainedRun(spec, runtime)
    mixture, _ = fitted_mixture(trained)
    found = perturb(trained, mixture, range(spec.first, spec.last + 1), spec.radii)
    write_json(runtime.results / spec.result.trials(spec.first, spec.last) / layout.TRIALS, found)
