"""Build every cell of the protocols' tables from miniatures. The accuracies mean nothing."""

import argparse
import sys
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from helpers.protocols import TABLES, built_table, publish


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    if not (published := folder / "published").exists():
        publish(published)
    for table in TABLES:
        file = built_table(published, folder, table)
        means = pd.read_csv(file.with_suffix(".csv"))["mean"]
        if means.isna().any():
            sys.exit(f"{file} has empty cells.")
        print(f"{file} has all its {len(means)} cells.")


if __name__ == "__main__":
    main()
