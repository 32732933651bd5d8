"""One figure."""

from twa import layout
from twa.planning.exhibits import plan_exhibit
from twa.planning.project import Job, Project
from twa.report.specs import ExhibitSpec

FOLDER = layout.FIGURE
SPEC = ExhibitSpec
STAGES = {"figure": "twa.report.render_figure"}


def plan(project: Project, wildcards: dict[str, str]) -> Job:
    return plan_exhibit(project, "figures", STAGES["figure"], wildcards)
