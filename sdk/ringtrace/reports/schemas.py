"""Loads the XML schema that a user supplies, and checks a filing against it."""

from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from ringtrace.errors import InputError

MAX_SCHEMA_BYTES = 20_000_000


def load_schema(path: Path) -> Any:
    status = path.stat()
    if status.st_size > MAX_SCHEMA_BYTES:
        raise InputError(f"{path}: larger than {MAX_SCHEMA_BYTES:,} bytes")
    return _load(path.resolve(), status.st_mtime_ns)


@lru_cache(maxsize=4)
def _load(path: Path, _changed: int) -> Any:
    import xmlschema

    try:
        # XSD 1.0 would load a schema marked as 1.1 as empty. The sandbox keeps imports to the schema's own folder.
        return xmlschema.XMLSchema11(str(path), base_url=str(path.parent), allow="sandbox", defuse="always")
    except (xmlschema.XMLSchemaException, SyntaxError) as error:
        raise InputError(f"{path}: not a usable XML schema: {str(error).splitlines()[0]}") from None


def schema_faults(schema: Any, root: Element) -> list[str]:
    return [f"{error.path}: {(error.reason or '')[:300]}" for error in schema.iter_errors(root)]


def refuse(what: str, faults: list[str]) -> None:
    if faults := list(dict.fromkeys(faults)):
        more = f"\n  and {len(faults) - 40} more" if len(faults) > 40 else ""
        raise InputError(what + "".join(f"\n  {fault}" for fault in faults[:40]) + more)
