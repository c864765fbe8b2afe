"""Reading and writing the small files of onboarding."""

import os
import secrets
from pathlib import Path

from ringtrace.errors import InputError

MAX_FILE_BYTES = 16 << 20


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than {MAX_FILE_BYTES >> 20} MiB")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_secret(path: Path) -> bytes:
    """Read a private key, unless someone other than its owner has rights to it."""
    data = read_text(path).encode()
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
        if replace:
            partial.replace(path)
        else:
            path.hardlink_to(partial)
    except FileExistsError:
        raise InputError(f"{path} already exists, and is not overwritten") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)
