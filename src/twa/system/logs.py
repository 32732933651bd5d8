"""What a job tells its user while it runs."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

log = logging.getLogger("twa")


@contextmanager
def stage_log(place: Path, stage: str, folder: str) -> Iterator[None]:
    """Log to a file, and to the terminal under a label, since jobs share it."""
    file, label = place / f"{stage}.log", f"{stage} {folder.replace('runs/', '', 1)}"
    file.parent.mkdir(parents=True, exist_ok=True)
    terminal, kept = logging.StreamHandler(), logging.FileHandler(file, encoding="utf-8")
    terminal.setFormatter(logging.Formatter("%(label)s: %(message)s", defaults={"label": label}))
    # The command line prints errors itself.
    terminal.addFilter(lambda record: record.levelno < logging.ERROR)
    kept.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.setLevel(logging.INFO)
    log.addHandler(terminal)
    log.addHandler(kept)
    try:
        yield
    except Exception as error:
        log.error("%s", error, exc_info=not isinstance(error, ValueError))
        raise
    finally:
        log.removeHandler(terminal)
        log.removeHandler(kept)
        kept.close()


class Progress:
    """Logs progress now and then. Bars of jobs that run at once would overwrite each other."""

    def __init__(self, total: int, done: int = 0, unit: str = "step") -> None:
        self._total, self._first, self._unit = total, done, unit
        self._started = self._shown = time.monotonic()

    def show(self, done: int, status: Callable[[], str] = str) -> None:
        now = time.monotonic()
        elapsed = now - self._started
        if done < self._total and now - self._shown < min(max(10, elapsed / 5), 300):
            return
        self._shown = now
        left = timedelta(seconds=round(elapsed * (self._total - done) / max(done - self._first, 1)))
        parts = [f"{self._unit} {done}/{self._total}", status()]
        log.info(", ".join(filter(None, [*parts, f"{left} left" if done < self._total else ""])))
