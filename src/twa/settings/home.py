"""The folder that holds config.yaml and workflow/."""

from pathlib import Path


def find_home() -> Path:
    """The working folder if it has the workflow, else the copy that came with the package."""
    return Path.cwd() if Path("workflow/paper.yaml").exists() else packaged_home()


def packaged_home() -> Path:
    package = Path(__file__).parents[1]
    return package / "_home" if (package / "_home").is_dir() else package.parents[1]


SNAKEFILE = str(packaged_home() / "Snakefile")
"""The rules, for a user's Snakefile to include."""
