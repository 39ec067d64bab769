"""Bytes to text, for every text file that a user supplies."""

from typing import TYPE_CHECKING

from pipeline.errors import TableError

if TYPE_CHECKING:
    from bs4 import UnicodeDammit

_SUPPORTED_ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be", "windows-1252")


def decode_text(data: bytes, file_name: str = "The file") -> str:
    """Decode by the byte order mark, else as UTF-8 if `data` is valid, else as Windows-1252."""
    if not data:
        return ""
    decoded = _decode_bytes(data)
    if decoded.original_encoding not in _SUPPORTED_ENCODINGS or decoded.unicode_markup is None:
        raise TableError(
            f"{file_name} is not text in UTF-8, UTF-16 or Windows-1252. Save it in UTF-8."
        )
    return decoded.unicode_markup


def is_utf8(data: bytes) -> bool:
    """Return whether `decode_text` reads `data` as UTF-8. ASCII counts as UTF-8."""
    return not data or _decode_bytes(data).original_encoding == "utf-8"


def _decode_bytes(data: bytes) -> "UnicodeDammit":
    # Deferred because Beautiful Soup is slow to import.
    from bs4 import UnicodeDammit

    # The order is fixed: a statistical detector can rank Windows-1252 above valid UTF-8.
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
