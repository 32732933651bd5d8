"""The perturb stage: some trials on each domain, around a mixture's weights for that time."""

import time
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from twa.analysis.flatness.perturbation import loss_changes, random_direction
from twa.analysis.scored import Scored
from twa.data.batches import Batch
from twa.errors import UserError
from twa.files import write_json
from twa.logs import Progress
from twa.provenance import stage_record
from twa.settings.flatness import TrialsSpec
from twa.settings.specs import Site
from twa.strategies.base import Mixture, Trained, with_time


def run(spec: TrialsSpec, site: Site) -> None:
    started = time.monotonic()
    trained = Trained(spec, site)
    sources = trained.setup.sources
    scored = Scored(trained)
    mixture = Mixture.load(site.results / spec.result.folder / "mixture.safetensors")
    averaged = trained.averaged(mixture)

    architecture = averaged.at(0.0)
    if not list(architecture.parameters()):
        raise UserError(f"The model of {spec.run.algorithm} has no parameters to perturb.")
    trials = range(spec.first, spec.last + 1)
    directions = [random_direction(architecture, spec.run.seed, trial) for trial in trials]

    domains: list[dict[str, Any]] = []
    progress = Progress(len(list(scored)), unit="domain")
    for domain, is_target, rows in scored:
        model, batches = averaged.at(sources.scaled(domain.time)), scored.feed.sweep(rows)
        loss, changes = loss_changes(model, batches, _losses, directions, spec.radii)
        if not changes.isfinite().all():
            raise UserError(
                f"The loss on domain {domain.name} is not finite within radius "
                f"{max(spec.radii):g}. Lower flatness.radii."
            )
        place = {"name": domain.name, "time": domain.time, "target": is_target, "n": len(rows)}
        domains.append(place | {"loss": loss, "changes": changes.tolist()})
        progress.show(len(domains))

    record = stage_record(trained.setup.device, time.monotonic() - started)
    content = {"trials": list(trials), "radii": spec.radii, "domains": domains}
    write_json(site.results / spec.folder / "trials.json", content | record)


def _losses(model: nn.Module, batch: Batch) -> Tensor:
    return F.cross_entropy(with_time(model, batch.x, batch.t).float(), batch.y, reduction="none")
