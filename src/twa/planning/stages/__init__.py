"""A module for each kind of folder under results/: its FOLDER, plan() and STAGES."""
