"""What each path under results/ means and needs. Never imports torch.

Start at `project`, which gives each folder's `Job`. `kinds` lists the function that plans each kind
of folder. `rule_values` serves the rules, and `dag` tells Snakemake which results are out of date.
"""
