"""A user's own table of dated, labelled rows: see docs/own-data.md."""

from typing import Any

from twa.data.store import Dataset
from twa.data.table.description import Contents, Description
from twa.data.table.inputs import chunks_of, read_inputs
from twa.data.table.rows import read_rows
from twa.data.table.survey import contents_of, files_digest
from twa.errors import UserError
from twa.settings.base import DatasetSettings
from twa.settings.specs import Site


class Settings(Description, DatasetSettings):
    contents: Contents | None = None
    """Not for users to set. It is found whenever settings are frozen, so that a changed file is a
    changed setting, and jobs need not read the files to know the domains."""

    def model_dump(self, **options: Any) -> dict[str, Any]:
        return super().model_dump(**options) | {"contents": self._surveyed().model_dump()}

    def _surveyed(self) -> Contents:
        from twa.data.table.survey import survey  # Late, since every job checks these settings.

        return survey(self.description(), self.contents)

    def description(self) -> Description:
        return Description(**{key: getattr(self, key) for key in Description.model_fields})

    def domains(self) -> dict[str, float]:
        return (self.contents or self._surveyed()).domains


def read(settings: Settings, site: Site) -> Dataset:
    description = settings.description()
    rows = read_rows(description)
    if contents_of(rows, description, files_digest(description)) != settings.contents:
        raise UserError("The data changed after this job was planned. Run the same command again.")
    inputs = read_inputs(rows, description)
    details = {"raw_columns": inputs.columns} if inputs.columns else {}
    chunks = chunks_of(rows, inputs, description, site.threads)
    return Dataset(rows.classes, chunks, notes=rows.notes, details=details)
