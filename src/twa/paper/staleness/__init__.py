"""Which results are out of date, told from the records in their folders."""
