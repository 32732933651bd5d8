"""The report that holds every table and figure against the paper."""
