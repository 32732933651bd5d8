"""The paper as a Snakemake workflow: files in, files out."""
