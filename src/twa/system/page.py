"""HTML pages that are one offline file, and in which text stays text.

A page's template extends templates/page.html, and fills its block `content`.
"""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from twa.version import __version__

TEMPLATES = Path(__file__).with_name("templates")


def page_text(template: Path, title: str, **values: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader([template.parent, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["png"] = _embedded
    page = environment.get_template(template.name)
    return page.render(title=title, version=__version__, **values) + "\n"


def _embedded(png: bytes) -> str:
    """A picture as a data URL, for `<img src="{{ picture | png }}">`."""
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
