"""Saving a training so that it can carry on exactly."""

import hashlib
import logging
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from twa.errors import Damaged
from twa.system import tensors
from twa.system.layout import CHECKPOINT
from twa.training.setup import Setup

log = logging.getLogger(__name__)


class Checkpoint:
    """One file that no rule declares, because Snakemake deletes a failed job's outputs.

    `origin` names anything beyond the settings, code and data that the training starts from.
    """

    def __init__(self, folder: Path, setup: Setup, origin: str = "") -> None:
        self.path = folder / CHECKPOINT
        self.stop_asked = False
        identity = setup.spec.model_dump_json() + setup.sources.store.fingerprint + origin
        self._fingerprint = hashlib.sha256(identity.encode()).hexdigest()
        self._interval = 60 * setup.runtime.checkpoint_minutes
        self._saved = time.monotonic()
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._is_on_cpu = setup.device.type == "cpu"  # Leaving a GPU makes a copy anyway.

    def load(self) -> dict[str, Any] | None:
        for torn in self.path.parent.glob(f".*.{self.path.name}"):
            torn.unlink()
        if not self.path.exists():
            return None
        try:
            saved = tensors.load(self.path)
        except Damaged as error:  # Any other failure stops the job, and its retry reads again.
            aside = self.path.replace(self.path.with_suffix(".damaged"))
            log.warning("%s It is now %s. Starting from the beginning.", error, aside.name)
            return None
        if saved.get("fingerprint") != self._fingerprint:
            log.warning("The checkpoint is from other settings, code or data. Starting afresh.")
            return None
        return dict(saved["state"])

    def is_due(self) -> bool:
        if self._writing and self._writing.done():
            self._wait()  # A full disk stops the training now, and not at the next save.
        return self.stop_asked or time.monotonic() - self._saved >= self._interval

    def save(self, state: dict[str, Any]) -> None:
        """Write a checkpoint while training goes on. It is whole once `guarding` ends."""
        self._wait()
        whole = {"fingerprint": self._fingerprint, "state": state}
        self._writing = self._thread.submit(tensors.writer(self.path, whole, self._is_on_cpu))
        self._saved = time.monotonic()

    def _wait(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """Turn SIGTERM and Ctrl-C into `stop_asked`. Slurm sends its signal twice."""

        def ask_to_stop(*_: object) -> None:
            self.stop_asked = True

        in_main_thread = threading.current_thread() is threading.main_thread()
        caught = (signal.SIGTERM, signal.SIGINT) if in_main_thread else ()
        previous = {number: signal.signal(number, ask_to_stop) for number in caught}
        try:
            yield
        finally:
            try:
                self._wait()
            finally:
                for number, handler in previous.items():
                    signal.signal(number, handler)
