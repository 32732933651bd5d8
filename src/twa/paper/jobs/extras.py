"""The optional libraries that some jobs need, and that are not installed."""

from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec

from twa.errors import EXTRAS, install_command
from twa.paper.jobs.job import Job
from twa.settings.plugins import Plugin, settings_class


def missing_extras(jobs: Iterable[Job]) -> list[str]:
    """A sentence for each plug-in that lacks its extra, with the install command."""
    settings = (value for job in jobs for _, value in job.spec)
    modules = {value.module for value in settings if isinstance(value, Plugin)}
    return [sentence for module in sorted(modules) if (sentence := _missing_extra(module))]


@cache
def _missing_extra(module: str) -> str | None:
    extra = getattr(settings_class(module), "needs_extra", None)
    if not extra or all(map(find_spec, EXTRAS[extra])):
        return None
    name = module.rpartition(".")[2]
    return f"{name} needs the extra '{extra}', which is not installed. {install_command(extra)}"
