"""Measurements of fitted models. Only this package reads target samples."""
