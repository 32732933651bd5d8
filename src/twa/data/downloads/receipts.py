"""What the download stage found, as the prepare stage needs it."""

from collections.abc import Sequence
from pathlib import Path

from twa.data.downloads import locate
from twa.errors import UserError
from twa.files import read_json
from twa.settings.base import Download
from twa.settings.specs import Site


def notes_on(downloads: Sequence[Download], receipt: Path, site: Site) -> list[str]:
    """What captions must say of the raw files. Refuses files that the receipt is not about."""
    if not downloads:
        return []
    entries = read_json(receipt)["files"]
    sizes = {site.downloads / entry["path"]: entry["size"] for entry in entries}
    for download in downloads:
        file = locate(download, site)
        if sizes.get(file, -1) != (file.stat().st_size if file.is_file() else None):
            raise UserError(
                f"{file} is not what was checked before. To check it, delete {receipt} and run: "
                f"snakemake {receipt}"
            )
    substitutes = sum(entry["substitute"] for entry in entries)
    if not substitutes:
        return []
    return [f"Not the published data: {substitutes} of {len(entries)} raw files were replaced."]
