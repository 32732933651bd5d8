"""Why a result is out of date, told from its folder alone, so that a copy gives the same answer."""

from functools import partial

from twa.paper.jobs.base import BaseProject
from twa.paper.staleness.frozen import changes_since_frozen, is_stale
from twa.paper.staleness.lineage import lineage_of
from twa.paper.staleness.named_files import has_changed, named_files
from twa.system import layout


def why_outdated(project: BaseProject, folder: str) -> list[str]:
    """The changes since a folder was made. Inputs that are merely gone do not count."""
    job, lineage = project.job(folder), lineage_of(project.results / folder)
    causes = []
    if is_stale(project, folder):
        causes += changes_since_frozen(project, folder) or ["it has no record of a finished job"]
    for before in job.upstream:
        then, now = lineage.inputs.get(before), lineage_of(project.results / before).stamp
        if then and now and then != now:
            causes.append(f"{project.results / before} was made again")
    for path in named_files(job.spec, project.results):
        if read := lineage.files.get(path):
            key = ("has changed", path, read["content"])
            if project.once(key, partial(has_changed, path, read)):
                causes.append(f"{path} changed")
    return causes


def is_outdated(project: BaseProject, folder: str) -> bool:
    """Whether a folder is out of date, or any folder that it comes from."""
    seen, waiting = set(), {folder}
    while waiting:
        seen.add(each := waiting.pop())
        if why_outdated(project, each):
            return True
        waiting |= set(project.job(each).upstream) - seen
    return False


def is_built(project: BaseProject, folder: str) -> bool:
    """Whether a folder has a result that is up to date."""
    files = f"{folder}/{layout.SETTINGS}", layout.result_of(folder)
    is_there = all((project.results / file).exists() for file in files)
    return is_there and not is_outdated(project, folder)
