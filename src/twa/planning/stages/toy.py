"""One seed of the toy experiment. It runs at full size, so both budgets share it."""

from twa.planning.project import Job, Project
from twa.settings.sections import Resources
from twa.settings.toy import ToySpec

FOLDER = "toy/seed{seed}"
SPEC = ToySpec
STAGES = {"toy": "twa.analysis.toy.experiment"}


def plan(project: Project, wildcards: dict[str, str]) -> Job:
    code = project.code(STAGES["toy"])
    spec = ToySpec(code=code, seed=int(wildcards["seed"]), toy=project.config.toy)
    return Job(spec.folder, spec, resources=Resources(gpus=0, memory_gb=1, hours=0.25))
