"""A site's own way of asking Slurm, and the request that a job then makes."""

import math
import shlex
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from twa.settings.base import Positive, Strict
from twa.settings.sections import Resources

_SET_ELSEWHERE = {
    "--signal": "The workflow sets it, so that a training saves before its time limit",
    "--time -t": "Use slurm.max_hours, or resources.hours in a recipe",
    "--mem --mem-per-cpu --mem-per-gpu": "Use slurm.max_memory_gb, or resources.memory_gb",
    "--gpus -G": "Use slurm.gpu_model or slurm.gres",
    "--job-name -J --output -o --error -e --wrap --array -a": "Snakemake finds its jobs by it",
}


@dataclass(frozen=True)
class Request:
    """What a job asks Slurm for, under Snakemake's names."""

    runtime: int
    mem_mb: int
    gpu: int
    gpu_model: str | None
    gres: str | None
    slurm_account: str | None
    slurm_partition: str | None
    qos: str | None
    constraint: str | None
    slurm_cluster: str | None = None


class Slurm(Strict):
    """A site's settings. Each `gpu_` key replaces its plain one in jobs that use a GPU."""

    cluster: str | None = None
    account: str | None = None
    partition: str | None = None
    qos: str | None = None
    constraint: str | None = None
    gpu_cluster: str | None = None
    gpu_account: str | None = None
    gpu_partition: str | None = None
    gpu_qos: str | None = None
    gpu_constraint: str | None = None
    gpu_model: str | None = None
    gres: Annotated[str, Field(pattern=r"^\w\S*$")] | None = None
    extra: str = ""
    max_hours: Positive | None = None
    max_memory_gb: Positive | None = None

    @field_validator("cluster", "gpu_cluster")
    @classmethod
    def _only_one_cluster(cls, cluster: str | None) -> str | None:
        if cluster and (cluster == "all" or "," in cluster):
            raise ValueError("name one cluster, since each numbers its jobs in its own way")
        return cluster

    @field_validator("extra", mode="before")
    @classmethod
    def _only_further_flags(cls, extra: object) -> object:
        if isinstance(extra, list):
            extra = " ".join(map(str, extra))
        if not isinstance(extra, str):
            return extra or ""
        words = shlex.split(extra)
        if words and not words[0].startswith("-"):
            raise ValueError("flags of sbatch are needed, such as --exclude=n7")
        given = _flag_values(extra)
        for flags, remedy in _SET_ELSEWHERE.items():
            if refused := given.keys() & flags.split():
                raise ValueError(f"leave {min(refused)} out. {remedy}")
        cls._only_one_cluster(_cluster_in(extra))
        return extra

    @model_validator(mode="after")
    def _cluster_named_once(self) -> Self:
        if self.cluster_in_extra and (self.cluster or self.gpu_cluster):
            raise ValueError("leave --clusters out of extra, or it overrides the keys for clusters")
        return self

    @property
    def cluster_in_extra(self) -> str | None:
        return _cluster_in(self.extra)

    def request(self, resources: Resources, attempt: int = 1) -> Request:
        """One attempt's request. Retries ask for more time and memory, up to the site's limits."""
        megabytes = 1000 * resources.memory_gb * (attempt + 1) / 2
        if self.max_memory_gb:
            megabytes = min(megabytes, 1000 * self.max_memory_gb)
        gpu_keys = self if resources.gpus else Slurm()
        return Request(
            runtime=self.allowed_minutes(math.ceil(60 * resources.hours * attempt)),
            mem_mb=int(megabytes),
            gpu=resources.gpus,
            gpu_model=gpu_keys.gpu_model,
            gres=gpu_keys.gres,
            slurm_account=gpu_keys.gpu_account or self.account,
            slurm_partition=gpu_keys.gpu_partition or self.partition,
            qos=gpu_keys.gpu_qos or self.qos,
            constraint=gpu_keys.gpu_constraint or self.constraint,
            slurm_cluster=gpu_keys.gpu_cluster or self.cluster,
        )

    def allowed_minutes(self, minutes: int) -> int:
        return max(1, min(minutes, int(60 * self.max_hours))) if self.max_hours else minutes

    def last_flags(self, minutes: int, gpus: int, model: str | None, gres: str | None) -> list[str]:
        """The end of an sbatch command: the GPU, `extra`, and a signal before the time limit."""
        flags = []
        if gres:
            flags.append(f"--gres={gres}")
        elif gpus:
            flags.append(f"--gpus={model}:{gpus}" if model else f"--gpus={gpus}")
        seconds_to_save = min(120, 60 * minutes // 4)
        return [*flags, *shlex.split(self.extra), f"--signal=TERM@{seconds_to_save}"]


def _flag_values(extra: str) -> dict[str, str]:
    """Each flag with its value, whether that is joined to it or is the next word."""
    values = {}
    for word, next_word in pairwise([*shlex.split(extra), ""]):
        if word.startswith("--"):
            flag, _, value = word.partition("=")
            values[flag] = value or next_word
        elif word.startswith("-"):
            values[word[:2]] = word[2:] or next_word
    return values


def _cluster_in(extra: str) -> str | None:
    given = _flag_values(extra)
    named = [value for flag, value in given.items() if flag in ("--clusters", "--cluster", "-M")]
    return named[-1] if named else None
