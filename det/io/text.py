"""A file's text."""

import gzip
import unicodedata
import zlib
from pathlib import Path

from det.errors import DetError, warn

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # UTF-8, Excel's "Unicode text", and its CSV on a Western Windows


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DetError(f"{path} is not a whole gzip file ({error})") from None
    # Names can look like anything, so no reading is turned down for its looks.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    best = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if best is None or "\0" in str(best):
        raise DetError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252: save it as CSV in UTF-8")
    if best.encoding == "cp1252":
        warn(f"{path} is not UTF-8, and was read as Windows-1252; if its names look wrong, save it in UTF-8")
    return str(best)


def clean(text: str) -> str:
    """One spelling for text that looks the same."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
