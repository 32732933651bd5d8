"""The kinds of table. Each is a module with `build(measurements)`."""
