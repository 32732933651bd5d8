"""Which encoding a file's text has."""

import codecs
import re
from pathlib import Path

from charset_normalizer import from_bytes

from twa.errors import UserError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_LEGACY = [
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "gb18030", "cp949", "big5", "euc_jp", "koi8_r", "mac_roman", "cp850", "latin_1"),
]
"""What spreadsheets write, the likeliest first."""
_FOREIGN_CELL = re.compile(rb"[^,;\t\r\n\"]*[\x80-\xff][^,;\t\r\n\"]*")


def as_utf8(content: bytes, given: str | None, path: Path, notes: list[str]) -> bytes:
    encoding = given or _evident(content)
    if encoding is None:
        encoding = _guessed(content, path)
        notes.append(f"{path.name} is not UTF-8, and was read as {encoding} (--encoding).")
    try:
        text = content.decode(encoding)
    except LookupError:
        raise UserError(f"--encoding: there is no encoding '{encoding}'.") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise UserError(
            f"{path}, line {line}, is not {encoding} text. Name the encoding with --encoding, "
            "or save the whole file as UTF-8."
        ) from None
    if len(re.findall(r"[\x01-\x08\x0e-\x1a]", text[:4096])) > 20:
        raise _no_table(path)
    return (content if encoding == "utf-8" else text.encode()).removeprefix(codecs.BOM_UTF8)


def _evident(content: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    even, odd = content[0:2000:2], content[1:2000:2]
    if abs(even.count(0) - odd.count(0)) > len(even) / 4:
        return "utf-16-be" if even.count(0) > odd.count(0) else "utf-16-le"
    if content.isascii():
        return "utf-8"
    text = content.decode(errors="surrogateescape")
    broken = len(text) - len(text.encode(errors="ignore").decode())
    whole = len(text) - len(text.encode("ascii", errors="ignore")) - broken
    # Mostly UTF-8 with a few other bytes is damage, which no other encoding would mend.
    return "utf-8" if whole > 4 * broken else None


def _guessed(content: bytes, path: Path) -> str:
    # Numbers and plain words would drown the few letters that tell encodings apart.
    first = re.search(rb"[\x80-\xff]", content)
    start = max(0, first.start() - 50) if first else 0
    lines = content[start : start + 2**20].splitlines()
    telling = (_FOREIGN_CELL.findall(line[:2000]) for line in lines[:20_000] if not line.isascii())
    sample = b" ".join(dict.fromkeys(cell for cells in telling for cell in cells))
    if _looks_western(sample):
        return "cp1252"
    fitting = [encoding for encoding in _LEGACY if _decodes(content, encoding)]
    if not (best := from_bytes(sample, cp_isolation=fitting, threshold=0.5).best()):
        raise _no_table(path)
    return min(best.could_be_from_charset, key=_LEGACY.index)


def _looks_western(sample: bytes) -> bool:
    """Accents come singly among plain letters, and no symbol or capital is inside a word."""
    if not _decodes(sample, "cp1252"):
        return False
    odd = re.findall(
        rb"[\x80-\xff]{3}|[a-z][\x82-\x84\x86-\x8f\x9f\xa1-\xac\xb3\xb9-\xde][a-z]", sample
    )
    return len(odd) <= sum(byte > 127 for byte in sample) / 20


def _decodes(content: bytes, encoding: str) -> bool:
    try:
        content.decode(encoding)
    except UnicodeError:
        return False
    return True


def _no_table(path: Path) -> UserError:
    return UserError(
        f"{path} is not CSV, TSV, JSON Lines, Parquet or Excel. "
        "If it is text in a rare encoding, name that with --encoding."
    )
