"""From a model's predictions on later rows to scores, drift, verdicts and pages."""
