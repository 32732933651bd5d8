"""The job that fetches what a dataset or a model declares."""

from twa.planning.project import Job, Project
from twa.settings.plugins import Family
from twa.settings.resolve import plugin
from twa.settings.sections import Resources
from twa.settings.specs import FetchSpec


def fetch_job(project: Project, folder: str, family: Family, name: str) -> Job:
    """Its settings hold no address, folder or code, so changing those reruns nothing."""
    declaring = plugin(project.config, family, name)
    paths = {form.path for file in declaring.declared().downloads() for form in file.forms}
    checksums = {path: value for path, value in project.config.checksums.items() if path in paths}
    receipt = f"{folder}/receipt.json"
    spec = FetchSpec(code={}, receipt=receipt, plugin=declaring, checksums=checksums)
    return Job(folder, spec, resources=Resources(gpus=0))
