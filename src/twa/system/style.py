"""The look of every figure, be it the paper's or a report's."""

from pathlib import Path

STYLE_FILE = Path(__file__).with_name("style.mplstyle")
MARKERS = "osD^vPX*"
