"""The time and memory of a whole `twa fit`, on a made-up table or on your own file."""

import argparse
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from tenfold import made_up


def memory_of(process):
    """Bytes of a process and its workers. A page that they share counts once."""
    total = 0
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += each.memory_full_info().pss
    return total


def measure(arguments, out):
    started, peak = time.monotonic(), 0
    fit = psutil.Popen([sys.executable, "-m", "twa", "fit", *arguments, "--out", out])
    while fit.poll() is None:
        peak = max(peak, memory_of(fit))
        time.sleep(0.5)
    if fit.returncode:
        sys.exit(fit.returncode)
    print(f"{time.monotonic() - started:.0f} seconds, and {peak / 1e9:.1f} GB at the peak")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other arguments go to twa fit.", allow_abbrev=False
    )
    parser.add_argument("--made-up", type=int, metavar="ROWS", help="of 30 columns")
    own, arguments = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        if own.made_up:
            X, y = made_up(own.made_up, columns=30, classes=3)
            file = Path(scratch, "made_up.csv")
            X.assign(outcome=y).to_csv(file, index=False, float_format="%.4f")
            arguments = [file, "--time", "date", "--label", "outcome", *arguments]
        measure(arguments, Path(scratch, "out"))


if __name__ == "__main__":
    main()
