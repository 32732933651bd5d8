"""From published files to one kind of store, and from the store to batches."""
