"""Scoring the strategies on the held-out periods, with the seeds side by side in processes."""

import multiprocessing
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from twa.errors import UserError
from twa.fit.stages import Stages
from twa.system.gpus import given_gpus

Outcomes = dict[str, list[dict[str, Any]]]
"""For each strategy, the metrics of each seed."""


def compare(stages: Stages) -> Outcomes:
    outcomes: Outcomes = {strategy: [] for strategy in stages.plan.strategies}
    for seed in stages.plan.seeds:
        for result in stages.plan.compared(seed):
            outcomes[result.strategy].append(stages.metrics(result))
    return outcomes


def compare_seeds(stages: Stages, seeds: Sequence[int]) -> None:
    """Only to fill the cache, from which `compare` then takes the outcomes."""
    for seed in seeds:
        for result in stages.plan.compared(seed):
            stages.metrics(result)


@contextmanager
def other_seeds_meanwhile(stages: Stages, cores: int) -> Iterator[list[int]]:
    """Hand seeds to helper processes, and yield those that are left for this one.

    The block ends once the helpers have. What one of them failed at is simply not in the cache.
    """
    own, *others = _shares(stages.plan.seeds, _processes(stages, cores))
    process = multiprocessing.get_context("spawn").Process
    helpers = [process(target=_help, args=(stages, seeds)) for seeds in others if seeds]
    try:
        for helper in helpers:
            helper.start()
        yield own
        for helper in helpers:
            helper.join()
    finally:
        for helper in helpers:
            if helper.is_alive():
                helper.terminate()  # A training saves itself on this signal.
                helper.join()


def _processes(stages: Stages, cores: int) -> int:
    most = cores // stages.runtime.threads
    if stages.runtime.device != "cpu" and given_gpus():
        return min(most, len(given_gpus()))
    return most


def _shares(seeds: Sequence[int], processes: int) -> list[list[int]]:
    """The first process also makes the final model, so the others are dealt to before it again."""
    shares: list[list[int]] = [[] for _ in range(processes)]
    shares[0].append(seeds[0])
    loads = [1.5] + [0.0] * (processes - 1)
    for seed in seeds[1:]:
        idlest = loads.index(min(loads))
        shares[idlest].append(seed)
        loads[idlest] += 1
    return shares


def _help(stages: Stages, seeds: list[int]) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(UserError, KeyboardInterrupt):  # The parent meets the same error, and shows it.
        compare_seeds(stages, seeds)


def _exit_with_parent() -> None:
    """The parent holds the lock on the fit's folder, so nothing may write there after it."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
