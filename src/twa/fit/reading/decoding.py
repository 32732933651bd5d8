"""The lines of a text file, in the encoding that the user names or that its bytes suggest."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import IO

import chardet

from twa.errors import UserError
from twa.fit.reading import limits
from twa.fit.reading.unpacking import start_of

_OTHERS = (
    *("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "gb18030", "cp949", "big5", "euc_jp", "koi8_r", "mac_roman", "cp850", "latin_1"),
)
"""What spreadsheets write, beside UTF-8."""
_WESTERN_LEAD = 0.025
"""A few Western words fit other code pages about as well, so cp1252 wins a close race."""
_ENOUGH_BYTES = 200_000


def decoded_lines(
    path: Path, file: IO[bytes], encoding: str, longest: int = limits.LINE
) -> Iterator[str]:
    text = _as_text(file, encoding, "surrogateescape")
    try:
        for number in count(1):
            if not (line := text.readline(longest + 1)):
                return
            if len(line) > longest:
                where = f"characters in line {number} of {path}"
                limits.check(len(line), longest, where, "Leave some columns out.")
            if not line.isascii():
                line.encode()  # It fails on a byte that could not be decoded.
            yield line.lstrip("\ufeff") or "\n"
    except UnicodeError:
        raise UserError(
            f"{path}, line {number}, is not {encoding} text. Name the encoding with --encoding, "
            "or save the whole file as UTF-8."
        ) from None
    finally:
        if not file.closed:
            text.detach()  # Or it would close the file.


def first_characters(file: IO[bytes], encoding: str | None) -> str:
    """Enough to show the file's layout. Letters may be wrong if no encoding is given."""
    text = _as_text(file, encoding or _unicode_encoding(file), "replace")
    try:
        return text.read(2**22).lstrip("\ufeff")
    except UnicodeError:  # UTF-16 was named, and its mark is missing.
        return ""
    finally:
        text.detach()


def _as_text(file: IO[bytes], encoding: str, errors: str) -> io.TextIOWrapper:
    file.seek(0)
    try:
        return io.TextIOWrapper(file, encoding, errors)
    except LookupError:
        raise UserError(f"--encoding: there is no encoding '{encoding}'.") from None


def _unicode_encoding(file: IO[bytes]) -> str:
    """The one that the file has, if it is Unicode and starts with a mark or a Latin letter."""
    return json.detect_encoding(start_of(file, 4))


def guessed_encoding(path: Path, file: IO[bytes], notes: list[str]) -> str:
    if (marked := _unicode_encoding(file)) in ("utf-8-sig", "utf-16", "utf-32"):
        return marked
    start = start_of(file, 2000)
    is_wide = start.count(0) > len(start) / 4  # UTF-16 or UTF-32 without its mark.
    cells = [start] if is_wide else _cells_beyond_ascii(file)
    if not is_wide and _is_mostly_utf8(b" ".join(cells)):
        return "utf-8"
    guesses = chardet.detect_all(
        b" ".join(dict.fromkeys(cells)), ignore_threshold=True, include_encodings=_OTHERS
    )
    best = max(guesses, key=lambda guess: guess["confidence"] + _lead_of(guess["encoding"]))
    if not best["encoding"]:
        raise UserError(
            f"{path} is not CSV, TSV, JSON, Parquet or Excel. "
            "If it is text in a rare encoding, name that with --encoding."
        )
    encoding = codecs.lookup(best["encoding"]).name
    example = cells[0].decode(encoding, "replace").strip().partition("\n")[0][:40]
    notes.append(
        f"{path.name} is not UTF-8, and was read as {encoding}. If '{example}' "
        "looks wrong, name the encoding with --encoding."
    )
    return encoding


def _lead_of(encoding: str | None) -> float:
    return _WESTERN_LEAD if encoding and codecs.lookup(encoding).name == "cp1252" else 0


def _cells_beyond_ascii(file: IO[bytes]) -> list[bytes]:
    """The first of them. Numbers and plain words would drown the letters that tell."""
    file.seek(0)
    cells: list[bytes] = []
    size = 0
    while size < _ENOUGH_BYTES and (block := file.read(2**18) + file.readline(2**24)):
        if block.isascii():
            continue
        found = [cell for cell in re.split(rb'[,;\t\r\n"]', block) if not cell.isascii()]
        cells += found
        size += sum(map(len, found))
    return cells


def _is_mostly_utf8(content: bytes) -> bool:
    """A few other bytes in UTF-8 are damage, which must not change how the rest is read."""
    text = content.decode(errors="ignore")
    broken = len(content) - len(text.encode())
    whole = len(text) - len(text.encode("ascii", errors="ignore"))
    return whole >= 2 * broken
