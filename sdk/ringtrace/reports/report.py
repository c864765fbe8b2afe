"""A narrative with its facts and the outcome of its fidelity check."""

from dataclasses import dataclass
from typing import Any, Literal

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

    def to_json(self) -> dict[str, Any]:
        labels = {attribute.name: attribute.label for attribute in self.sheet.attributes}
        return {
            "version": 1,
            "case_id": self.case.case_id,
            "text": self.text,
            "author": self.author,
            "notice": self.notice,
            "gaps": list(self.gaps),
            "findings": [finding._asdict() for finding in self.findings],
            "links": [link._asdict() | {"sources": [row._asdict() for row in link.sources]} for link in self.links],
            "facts": [
                {"name": name, "label": labels[name], "kind": fact.kind.value, "text": fact.text, "origin": fact.origin}
                for name, fact in self.sheet.facts.items()
            ],
        }
