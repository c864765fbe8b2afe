"""LoKI (Ram Ganesh V et al.): learned selection of attributes, a learned template, and typed substitution."""

from collections.abc import Iterator
from contextlib import contextmanager

from ringtrace.errors import InputError


@contextmanager
def needs_extra() -> Iterator[None]:
    """Wrap the import of a module that needs PyTorch."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"report models need {error.name}: install ringtrace with its extra 'loki'") from None
