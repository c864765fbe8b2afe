"""A narrative with its facts and the outcome of its fidelity check."""

from dataclasses import dataclass
from typing import Literal

from ringtrace.model.case import Case
from ringtrace.reports.facts import FactSheet
from ringtrace.reports.fidelity import Finding
from ringtrace.reports.templates import Link

Author = Literal["template", "model", "human"]


@dataclass(frozen=True)
class Report:
    """It passed the check if it has no `findings`. `notice` says why a model's draft was set aside."""

    sheet: FactSheet
    text: str
    author: Author
    links: tuple[Link, ...]
    findings: tuple[Finding, ...]
    gaps: tuple[str, ...]
    notice: str | None = None

    @property
    def case(self) -> Case:
        return self.sheet.evidence.case
