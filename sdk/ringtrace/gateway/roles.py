"""Who is calling the API, and in what capacity."""

from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    ANALYST = "analyst"
    APPROVER = "approver"
    AUDITOR = "auditor"
    OPERATOR = "operator"
    MONITOR = "monitor"
    SCREENER = "screener"


@dataclass(frozen=True)
class Principal:
    name: str
    role: Role
