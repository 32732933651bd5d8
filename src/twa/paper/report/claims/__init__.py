"""The report that compares every table, figure and claim with the paper."""
