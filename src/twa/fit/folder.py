"""The folder that `twa fit` writes."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import cast

from filelock import lock_descriptor

from twa.errors import UserError
from twa.fit.columns.cells import name_key
from twa.fit.reading.description import Description, TaskName
from twa.system.files import read_json, replacing, write_json


class FitFolder:
    """The paths in a fit's folder, and the checks that keep fits from overwriting each other."""

    def __init__(self, path: Path) -> None:
        self.path, self.model = path, path / "model"
        self.summary, self.report = path / "summary.csv", path / "report.html"
        self.holdout = path / "holdout.csv"
        self.previous, self.earlier = path / "previous", path / "earlier"
        self.marker = path / "fit.json"  # The description of the table that was fitted.
        self.work = path / "work"  # The trainings. Nothing needs them once the fit is done.

    def owns(self, file: Path) -> bool:
        parts: tuple[Path, ...] = (
            self.marker,
            self.model,
            self.summary,
            self.report,
            self.holdout,
            self.work,
        )
        parts += (self.previous, self.earlier)
        return any(file.resolve().is_relative_to(part.resolve()) for part in parts)

    def check_free(self, description: Description) -> None:
        """Refuse a folder that holds anything but a fit of this label, with its time or a file."""
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"{self.path} is a file. Name a folder with --out.")
        # A fit that was killed at once leaves only the hidden draft of its marker.
        if not self.path.exists() or all(
            f.match(f".*.{self.marker.name}") for f in self.path.iterdir()
        ):
            return
        try:
            earlier = read_json(self.marker)["twa_fit"]
        except (UserError, KeyError):
            raise UserError(
                f"{self.path} holds other files, and is left as it is. Name a new --out."
            ) from None
        names = {Path(file).name for file in description.files}
        is_same = name_key(earlier["label"]) == name_key(description.label) and (
            name_key(earlier["time"]) == name_key(description.time)
            or any(Path(file).name in names for file in earlier["files"])
        )
        if self.model.exists() and not is_same:
            raise UserError(
                f"{self.path} holds a model of '{earlier['label']}' from {earlier['files'][0]}, "
                "and is left as it is. Name a new folder with --out, or delete this one."
            )

    def earlier_task(self) -> TaskName | None:
        """The task that the folder's fit was told, or else that of its model."""
        if self.marker.exists() and (task := read_json(self.marker)["twa_fit"].get("task")):
            return cast(TaskName, task)
        with suppress(OSError, ValueError, KeyError):
            card = json.loads((self.model / "model.json").read_bytes())
            return "classification" if card["classes"] else "regression"
        return None

    @contextmanager
    def replacing_results(self, texts: Mapping[Path, str]) -> Iterator[Callable[[], None]]:
        """Draft the report and its tables, which take their places when the block ends.

        The block calls what is yielded just before it replaces the model. That removes the
        earlier ones, so no kill can leave them beside a model that they are not about.
        """

        def remove_earlier() -> None:
            for path in texts:
                path.unlink(missing_ok=True)

        with ExitStack() as drafts:
            for path, text in texts.items():
                drafts.enter_context(replacing(path)).write_bytes(text.encode())
            yield remove_earlier

    def keep_model(self) -> None:
        """Copy the model to `previous`, and move the one there to the next number in `earlier`."""
        draft = self.work / "previous"
        shutil.rmtree(draft, ignore_errors=True)
        try:
            shutil.copytree(self.model, draft)
        except shutil.Error as error:
            shutil.rmtree(draft, ignore_errors=True)
            cause = error.args[0][0][-1].partition("] ")[2].partition(":")[0]
            raise UserError(f"Cannot copy {self.model} to {self.previous}: {cause}.") from None
        if self.previous.exists():
            self.earlier.mkdir(exist_ok=True)
            places = (self.earlier / str(number) for number in count(1))
            self.previous.rename(next(place for place in places if not place.exists()))
        shutil.move(draft, self.previous)

    @contextmanager
    def claimed(self, description: Description) -> Iterator[int]:
        """Lock the folder, and yield the lock's descriptor for child processes to inherit."""
        self.check_free(description)
        about = {"twa_fit": description.model_dump(mode="json", exclude_defaults=True)}
        if not self.marker.exists():
            write_json(self.marker, about)
        self.work.mkdir(exist_ok=True)
        with (self.work / "fit.lock").open("w") as lock:
            if not lock_descriptor(lock.fileno(), blocking=False):
                raise UserError(f"Another twa fit is at work in {self.path}.")
            write_json(self.marker, about)
            yield lock.fileno()
