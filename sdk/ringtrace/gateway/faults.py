"""Saying what went wrong without saying anything about a customer."""

import traceback
from pathlib import Path

from ringtrace.errors import InputError, PeerError, PolicyError

_MAX_TEXT = 500


def safe_text(error: BaseException) -> str:
    """Text for logs and the store. Only errors that promise to hold no customer data are quoted."""
    if isinstance(error, PeerError | PolicyError):
        return "".join(sign if sign.isprintable() else "?" for sign in str(error)[:_MAX_TEXT])
    if isinstance(error, InputError):
        return "one of the bank's own files or settings cannot be used; `ringtrace gateway preflight` shows which"
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    return f"{type(error).__name__} at " + " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
