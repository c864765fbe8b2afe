"""Reading and writing the small files of onboarding."""

import os
import secrets
from pathlib import Path

from ringtrace.errors import InputError
from ringtrace.tables import read_bytes, read_text

MAX_FILE_BYTES = 16 << 20


def read(path: Path) -> bytes:
    return read_text(path, limit=MAX_FILE_BYTES).encode()


def read_secret(path: Path) -> bytes:
    """Read a private key, unless someone other than its owner has rights to it."""
    data = read_bytes(path, str(path), MAX_FILE_BYTES)
    if path.stat().st_mode & 0o077:
        raise InputError(f"{path}: other users have access to this private key; run chmod 600 on it")
    return data


def write(path: Path, data: bytes, *, secret: bool = False, replace: bool = False) -> None:
    """Write the whole file or none of it, and over an existing one only if `replace` is set."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with os.fdopen(
            os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if secret else 0o644), "wb"
        ) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if not replace:
            path.touch(mode=0o600, exist_ok=False)
        partial.replace(path)
    except FileExistsError:
        raise InputError(f"{path} already exists, and is not overwritten") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)
