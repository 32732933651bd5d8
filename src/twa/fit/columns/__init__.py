"""What a table's columns mean: its times, periods, labels and inputs."""
