"""Drafts, checks and renders one bank's reports."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ringtrace.errors import InputError
from ringtrace.model.case import Case
from ringtrace.model.customer import Customer
from ringtrace.model.disclosure import Disclosure
from ringtrace.reports import documents, fincen, goaml
from ringtrace.reports.attributes import ATTRIBUTES
from ringtrace.reports.evidence import Evidence
from ringtrace.reports.facts import Attribute, FactSheet
from ringtrace.reports.fidelity import check
from ringtrace.reports.filer import Filer
from ringtrace.reports.loki import needs_extra
from ringtrace.reports.narrative import Narrative, Paragraph
from ringtrace.reports.report import Author, Report
from ringtrace.reports.templates import compose, load_sentences
from ringtrace.reports.values import one_line

if TYPE_CHECKING:
    from ringtrace.reports.loki.model import Loki


class Format(NamedTuple):
    suffix: str
    media_type: str


FORMATS = {
    "text": Format(".txt", "text/plain; charset=utf-8"),
    "html": Format(".html", "text/html; charset=utf-8"),
    "fincen": Format(".xml", "application/xml"),
    "goaml": Format(".goaml.xml", "application/xml"),
}


class Reporter:
    """Without a filer's profile it drafts and checks, and gives text and HTML. It submits nothing."""

    def __init__(
        self, filer: Filer | None = None, *, attributes: Sequence[Attribute] = (), model: Path | None = None
    ) -> None:
        self.filer = filer
        self.attributes = (*ATTRIBUTES, *attributes, *map(_plugged_in, filer.attributes if filer else ()))
        names = [attribute.name for attribute in self.attributes]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise InputError(f"two attributes are called {min(repeated)}")
        self._sentences = load_sentences(filer.sentences if filer else None, names)
        self._loki: Loki | None = None
        if folder := model or (filer and filer.model):
            with needs_extra():
                from ringtrace.reports.loki.model import load_model
            self._loki = load_model(folder)

    @property
    def formats(self) -> tuple[str, ...]:
        return "text", "html", *(name for name in ("fincen", "goaml") if getattr(self.filer, name, None))

    def facts(
        self,
        case: Case,
        customers: Iterable[Customer] = (),
        disclosures: Iterable[Disclosure] = (),
        statements: Iterable[str] = (),
        *,
        given: Mapping[str, Any] | None = None,
    ) -> FactSheet:
        if given is None and not case.payments:
            raise InputError(f"case {case.case_id} has no payments to report")
        filer = self.filer
        if filer and filer.bank != case.bank:
            raise InputError(f"case {case.case_id} is of the bank {case.bank}, but the profile is for {filer.bank}")
        names = {**filer.bank_names, filer.bank: filer.name} if filer else {}
        evidence = Evidence(case, customers, tuple(disclosures), names)
        day_first = bool(filer and filer.address.country != "US")
        return FactSheet(evidence, self.attributes, statements=statements, day_first=day_first, given=given)

    def draft(
        self,
        case: Case,
        customers: Iterable[Customer] = (),
        disclosures: Iterable[Disclosure] = (),
        statements: Iterable[str] = (),
    ) -> Report:
        """The model's draft if there is a model and its draft passes the check; else the default narrative.

        `statements` are sentences from outside the case that the investigator vouches for.
        """
        sheet = self.facts(case, customers, disclosures, statements)
        if not self._loki:
            return self.write(sheet)
        report = self.write(sheet, self._loki.paragraphs(sheet))
        problems = [finding.message for finding in report.findings]
        if not any(link.fact.startswith("total_") for link in report.links):
            problems.append("it states no total")
        if not problems:
            return report
        notice = f"The model's draft failed the fidelity check ({problems[0]}), so this is the default narrative."
        return replace(self.write(sheet), notice=notice)

    def write(self, sheet: FactSheet, paragraphs: list[Paragraph] | None = None) -> Report:
        """A checked report from a model's paragraphs or, without them, from the templates."""
        narrative = Narrative(sheet, self._sentences)
        author: Author = "template" if paragraphs is None else "model"
        text, links = compose(
            narrative.paragraphs() if paragraphs is None else [*paragraphs, narrative.reasons(), *narrative.closing()]
        )
        return Report(sheet, text, author, links, check(text, sheet)[0], _gaps(narrative))

    def check(
        self,
        text: str,
        case: Case,
        customers: Iterable[Customer] = (),
        disclosures: Iterable[Disclosure] = (),
        statements: Iterable[str] = (),
    ) -> Report:
        """A person's text as a report. Offsets refer to the report's `text`, whose line ends are plain."""
        sheet = self.facts(case, customers, disclosures, statements)
        text = "\n".join(map(one_line, text.splitlines())).strip()
        findings, links = check(text, sheet)
        return Report(sheet, text, "human", tuple(links), findings, _gaps(Narrative(sheet, self._sentences)))

    def render(self, report: Report | Sequence[Report], form: str, *, now: datetime | None = None) -> bytes:
        """A file to print or to file. Only FinCEN's format takes several reports, as one batch."""
        reports = [report] if isinstance(report, Report) else list(report)
        if form not in FORMATS:
            raise InputError(f"the format must be one of {', '.join(FORMATS)}")
        if not reports or (len(reports) > 1 and form != "fincen"):
            raise InputError(f"a {form} file holds one report, not {len(reports)}")
        for entry in reports:
            if entry.findings:
                problems = "".join(f"\n  {finding.message}" for finding in entry.findings[:20])
                raise InputError(f"case {entry.case.case_id}: the narrative fails the fidelity check:{problems}")
        if form in ("text", "html"):
            return (documents.as_text if form == "text" else documents.as_html)(reports[0]).encode()
        now = now or datetime.now(UTC).astimezone()
        if form == "fincen" and self.filer and self.filer.fincen:
            return fincen.write_batch(reports, self.filer, self.filer.fincen, now.date())
        if form == "goaml" and self.filer and self.filer.goaml:
            return goaml.write_report(reports[0], self.filer, self.filer.goaml, now)
        raise InputError(f"the {form} format needs a filer's profile with a [{form}] table")


def _gaps(narrative: Narrative) -> tuple[str, ...]:
    return tuple(compose([[gap]])[0] for gap in narrative.gaps if gap)


def _plugged_in(name: str) -> Attribute:
    for entry in entry_points(group="ringtrace.report_attributes", name=name):
        if isinstance(attribute := entry.load(), Attribute):
            return attribute
    raise InputError(f"no installed package offers the report attribute '{name}'")
