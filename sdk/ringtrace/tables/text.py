"""From a file to its bytes, its text or its settings."""

import gzip
import io
import tomllib
import zlib
from pathlib import Path
from typing import TypeVar

from ringtrace.errors import InputError
from ringtrace.model.base import Record

MAX_UNPACKED_BYTES = 8 << 30
MAX_SETTINGS_BYTES = 16 << 20
GZIP_MAGIC = b"\x1f\x8b"

# Single-byte code pages cannot be told apart reliably, so only the Western one is tried without being named.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_MAX_CHAOS = 0.5
_BLOCK = 1 << 24

RecordType = TypeVar("RecordType", bound=Record)


def open_source(source: Path | bytes, name: str) -> io.BufferedIOBase:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    if source.is_fifo():
        raise InputError(f"{name}: a pipe cannot be read twice; save its content to a file")
    try:
        return source.open("rb")
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None


def read_bytes(source: Path | bytes, name: str, limit: int = MAX_UNPACKED_BYTES) -> bytes:
    """The content, unpacked if it is gzipped. More than `limit` bytes are refused while reading."""
    content = io.BytesIO()
    with open_source(source, name) as file:
        packed = file.read(2) == GZIP_MAGIC
        file.seek(0)
        stream = gzip.GzipFile(fileobj=file) if packed else file
        try:
            while block := stream.read(_BLOCK):
                content.write(block)
                if content.tell() > limit:
                    raise InputError(f"{name}: larger than the limit of {limit:,} bytes")
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise InputError(f"{name}: the gzip file is damaged or cut short") from None
    return content.getvalue()


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """Text in UTF-8, UTF-16 or Windows-1252, or in the `encoding` named, without its byte-order mark."""
    from charset_normalizer import from_bytes

    tried = [encoding] if encoding else _ENCODINGS
    readings = from_bytes(data, cp_isolation=tried, threshold=float("inf"), preemptive_behaviour=False)
    # The library ranks by how tidy the text looks, and mixed scripts can look less tidy than their own garbling.
    certain = [
        reading for reading in readings if encoding or (reading.encoding == "utf_8" and reading.multi_byte_usage)
    ]
    best = next(iter(certain or (reading for reading in readings if reading.chaos < _MAX_CHAOS)), None)
    if best is None:
        raise InputError(
            f"{name}: not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}; save it as UTF-8, or set `encoding`"
        )
    return str(best).removeprefix("\ufeff")


def read_text(path: Path | str, encoding: str | None = None, limit: int = MAX_UNPACKED_BYTES) -> str:
    """A text file's content, with every kind of line end as a line feed."""
    text = decode(read_bytes(Path(path), str(path), limit), str(path), encoding)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path | str, record: type[RecordType]) -> RecordType:
    """A TOML file as a validated `record`. The error names the file, and the line or the key."""
    try:
        settings = tomllib.loads(read_text(path, limit=MAX_SETTINGS_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    return record.parse(settings, str(path))
