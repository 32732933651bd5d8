"""Files, devices, logs and provenance."""
