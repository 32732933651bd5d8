"""The dataset settings of a fit's runs. The rows are in memory, so there is no loader."""

from twa.settings.base import DatasetSettings, Kind


class Settings(DatasetSettings):
    times: dict[str, float]
    inputs: Kind
    is_classified: bool

    def domains(self) -> dict[str, float]:
        return self.times

    def input_kind(self) -> Kind:
        return self.inputs

    def has_classes(self) -> bool:
        return self.is_classified
