"""Reads a bank's exported cases, and writes reports beside them without losing anyone's edits."""

from collections.abc import Mapping
from pathlib import Path

from ringtrace.errors import InputError
from ringtrace.model.case import Case, CaseFile
from ringtrace.model.customer import Customer, CustomerFile

MAX_JSON_BYTES = 1_000_000_000


def read_utf8(path: Path, limit: int = MAX_JSON_BYTES) -> str:
    if path.stat().st_size > limit:
        raise InputError(f"{path}: larger than {limit:,} bytes")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_cases(folder: Path) -> list[Case]:
    """The cases, most urgent first."""
    path = folder / "cases.json"
    if not path.is_file():
        raise InputError(f"{folder} holds no cases.json: name one bank's folder, such as DIR/<bank>")
    return sorted(CaseFile.parse(read_utf8(path).encode(), str(path)).cases, key=lambda case: -case.priority)


def read_customers(folder: Path) -> dict[str, list[Customer]]:
    """Each account's holders."""
    path = folder / "customers.json"
    customers: dict[str, list[Customer]] = {}
    for customer in CustomerFile.parse(read_utf8(path).encode(), str(path)).customers if path.exists() else ():
        customers.setdefault(customer.account, []).append(customer)
    return customers


def holders(case: Case, customers: Mapping[str, list[Customer]]) -> list[Customer]:
    return [holder for entry in case.accounts for holder in customers.get(entry.account, ())]


def write_files(files: Mapping[Path, bytes], *, overwrite: bool = False) -> None:
    """Write them all, readable by their owner alone; or none, if one would replace a file that differs."""
    for path, data in files.items():
        if not overwrite and path.exists() and path.read_bytes() != data:
            raise InputError(f"{path} exists and differs: choose another folder, or pass --overwrite")
    for path, data in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
        path.write_bytes(data)
