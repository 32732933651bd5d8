"""The reports of `twa fit` and `twa score`: from predictions to scores, verdicts and pages."""
