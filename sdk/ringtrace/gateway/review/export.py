"""Cases as CSV and JSON for the bank's own case manager, with their dispositions and what peers have disclosed."""

import io
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from ringtrace.gateway.auth import Principal, require
from ringtrace.gateway.review.casework import Note
from ringtrace.gateway.review.site import Site, accounts_of
from ringtrace.gateway.review.users import ROLES
from ringtrace.gateway.review.visit import Reader, download
from ringtrace.model.base import Record
from ringtrace.model.customer import Customer
from ringtrace.model.disclosure import Disclosure
from ringtrace.store.case_records import NEW, StoredCase

router = APIRouter()
api_router = APIRouter(prefix="/v1", tags=["cases"])

FileName = Literal["alerts.csv", "payments.csv", "cases.json"]


class ExportedCase(StoredCase):
    customers: tuple[Customer, ...]
    notes: tuple[Note, ...]
    disclosures: tuple[Disclosure, ...]


class Export(Record):
    version: Literal[1] = 1
    bank: str
    cases: tuple[ExportedCase, ...]


@router.post("/export/{name}")
def export_from_page(visit: Reader, name: FileName) -> Response:
    return _export(visit.site, name, visit.field("case_id") or None, visit.field("status") or None, visit.actor)


@api_router.post("/export/{name}", response_class=Response)
def export_cases(
    request: Request,
    caller: Annotated[Principal, Depends(require(*ROLES))],
    name: FileName,
    case_id: str | None = None,
    status: str | None = None,
) -> Response:
    """Every case, those with a status, or one. The export is audited. Roles: analyst, approver, auditor."""
    return _export(request.app.state.review, name, case_id, status, caller.name)


def _export(site: Site, name: FileName, case_id: str | None, status: str | None, actor: str) -> Response:
    if case_id is None:
        chosen = [
            stored
            for stored in site.store.cases.each()
            if status in (None, stored.status) or (status == NEW and stored.has_news)
        ]
    elif stored := site.store.cases.get(case_id):
        chosen, case_id = [stored], stored.case.case_id
    else:
        raise HTTPException(404, "there is no such case")
    cases = _gather(site, chosen)
    if name == "cases.json":
        data, media_type = Export(bank=site.store.bank, cases=cases).model_dump_json().encode(), "application/json"
    else:
        data, media_type = _csv(name, cases), "text/csv; charset=utf-8"
    site.store.audit.record("cases.exported", actor, file=name, case_id=case_id, cases=len(cases))
    return download(data, f"{case_id}-{name}" if case_id else name, media_type)


def _gather(site: Site, chosen: Sequence[StoredCase]) -> tuple[ExportedCase, ...]:
    holders = defaultdict(list)
    for holder in site.customers({account for stored in chosen for account in accounts_of(stored.case)}):
        holders[holder.account].append(holder)
    notes = site.casework.notes(chosen[0].ids if len(chosen) == 1 else None)
    answered = site.register.answered_ids()
    return tuple(
        ExportedCase(
            **dict(stored),
            customers=tuple(holder for account in accounts_of(stored.case) for holder in holders[account]),
            notes=tuple(notes[stored.case.case_id]),
            disclosures=() if answered.isdisjoint(stored.ids) else tuple(site.register.disclosures(stored)),
        )
        for stored in chosen
    )


def _csv(name: FileName, cases: Sequence[ExportedCase]) -> bytes:
    """The tables that a simulation writes, with further columns. The payments are the bank's own alone."""
    import polars as pl

    from ringtrace.cases.export import alerts_table, payments_table
    from ringtrace.tables import write_csv

    if name == "payments.csv":
        table = payments_table(entry.case for entry in cases)
    else:
        rows = []
        for entry in cases:
            names = defaultdict(list)
            for holder in entry.customers:
                names[holder.account].append(holder.name)
            rows += [(" & ".join(names[own.account]) or None, entry.status) for own in entry.case.accounts]
        further = pl.DataFrame(rows, schema={"holder": pl.String, "status": pl.String}, orient="row")
        table = alerts_table(entry.case for entry in cases).hstack(further)
    write_csv(table, file := io.BytesIO())
    return file.getvalue()
