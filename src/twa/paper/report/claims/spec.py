"""The frozen settings of a report."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from twa.paper.report.claims.claims import Claim
from twa.paper.report.claims.numbers import Number
from twa.paper.report.specs import OutputSpec
from twa.settings.base import Strict
from twa.settings.specs import Spec
from twa.system.layout import Budget


class Statements(Strict):
    """The content of workflow/claims.yaml."""

    claims: tuple[Claim, ...] = ()
    numbers: Mapping[Annotated[str, Field(pattern="^[A-Za-z]+$")], Number] = {}


class ReportSpec(Spec):
    """The settings of report.html and numbers.tex."""

    root: str
    """The report's folder under the results folder, such as `cpu/partial/`."""
    budget: Budget
    partial: bool
    outputs: dict[str, OutputSpec]
    """Each table and figure, by a name such as `tables/clear10`."""
    absent: tuple[str, ...]
    """The paper's tables and figures that the budget or the `only_*` settings leave out."""
    statements: Statements
    versions: dict[str, str]
