"""Getting published files, and reading them where they lie."""

from pathlib import Path

from twa.errors import UserError
from twa.settings.base import Download
from twa.system.runtime import Runtime


def locate(download: Download, runtime: Runtime) -> Path:
    """The local file or folder, in whichever of its forms is there. It never uses the network."""
    if form := download.present(runtime.downloads):
        return runtime.downloads / form.path
    raise UserError(
        f"{runtime.downloads / download.path} is missing. Put it back, set `downloads` to the "
        "folder that has it, or fetch it again with: twa download DATASET_OR_MODEL"
    )
