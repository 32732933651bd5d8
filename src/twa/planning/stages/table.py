"""One table."""

from twa import layout
from twa.planning.exhibits import plan_exhibit
from twa.planning.project import Job, Project
from twa.report.specs import ExhibitSpec

FOLDER = layout.TABLE
SPEC = ExhibitSpec
STAGES = {"table": "twa.report.render_table"}


def plan(project: Project, wildcards: dict[str, str]) -> Job:
    return plan_exhibit(project, "tables", STAGES["table"], wildcards)
