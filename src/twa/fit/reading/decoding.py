"""The lines of a text file, which is Unicode unless `--encoding` names its encoding."""

import codecs
import io
import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import IO

from twa.errors import UserError
from twa.fit.reading import limits
from twa.fit.reading.request import ReadRequest

# Bytes are decoded in blocks, so an error raised there would not tell its line.
_UNDECODABLE = "\udcff"
codecs.register_error("twa.mark", lambda error: (_UNDECODABLE, error.end))


def encoding_of(start: bytes, request: ReadRequest) -> str:
    """The named encoding, or else the form of Unicode of a file that starts with these bytes."""
    if named := request.reading.encoding:
        try:
            b"text".decode(named, "replace")
        except (LookupError, ValueError):
            raise UserError(f"--encoding: there is no encoding '{named}'.") from None
        return named

    def names_found(encoding: str) -> int:
        text = start.decode(encoding, "replace").casefold()
        return sum(name.casefold() in text for name in request.wanted[:3])  # A few are enough.

    # With no byte-order mark and no Latin first letter, only the header shows UTF-16.
    return max(json.detect_encoding(start), "utf-16-le", "utf-16-be", key=names_found)


def decoded_lines(
    path: Path, file: IO[bytes], encoding: str, longest: int = limits.LINE
) -> Iterator[str]:
    """The file's lines, with "\\n" for every kind of line end."""
    text = io.TextIOWrapper(file, encoding, "twa.mark")
    for number in count(1):
        try:
            line = text.readline(longest + 1)
        except UnicodeError:  # UTF-16 was named, and its byte-order mark is missing.
            line = _UNDECODABLE
        if not line:
            return
        if _UNDECODABLE in line:
            raise UserError(
                f"{path}, line {number}, is not {encoding.removesuffix('-sig')} text. Name the "
                "file's encoding, as in --encoding cp1252, or save it as UTF-8."
            )
        if len(line) > longest:
            where = f"characters in line {number} of {path}"
            limits.check(len(line), longest, where, "Leave some columns out.")
        yield line.lstrip("\ufeff") or "\n"  # Files that were joined have several marks.
