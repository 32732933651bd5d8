"""Running at a Slurm site, and checking the site first."""
