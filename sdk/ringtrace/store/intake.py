"""Writing one run's reports into the stored cases."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from ringtrace.model.case import Case
from ringtrace.store import merging
from ringtrace.store.audit_log import Event
from ringtrace.store.case_records import NEW, Intake, Outline
from ringtrace.store.database import batches
from ringtrace.store.schema import case_ids, case_marks, cases, now


class CaseIntake:
    """Works out every change first, then writes each kind of change in one statement."""

    def __init__(self, db: Connection, reports: Sequence[Case]) -> None:
        self._db = db
        self._time = now()
        self._reports = {case.case_id: case for case in reports}
        self._marks = {case.case_id: merging.marks(case) for case in reports}
        self._known_ids: dict[str, str] = {
            row.case_id: row.stored_as
            for batch in batches(self._reports)
            for row in db.execute(select(case_ids).where(case_ids.c.case_id.in_(batch)))
        }
        self._new_marks: dict[str, set[bytes]] = {}
        self._stored_as: dict[str, str] = {}
        self._absorbed: dict[str, str] = {}
        self._rewritten: list[dict[str, Any]] = []
        self._outcome: dict[str, list[str]] = defaultdict(list)
        self.events: list[Event] = []

    def run(self) -> Intake:
        groups = list(merging.same_rings(self._shared_marks(), self._known_ids.items()))
        stored = {
            row.case_id: row
            for batch in batches([case_id for _, stored_ids in groups for case_id in stored_ids])
            for row in self._db.execute(
                select(cases, case_ids.c.position)
                .join(case_ids, case_ids.c.case_id == cases.c.case_id)
                .where(cases.c.case_id.in_(batch))
            )
        }
        for reported_ids, stored_ids in groups:
            oldest_first = sorted((stored[case_id] for case_id in stored_ids), key=lambda row: row.position)
            self._update(oldest_first, [self._reports[case_id] for case_id in sorted(reported_ids)])
        self._write([self._open(case) for case in self._reports.values() if case.case_id not in self._stored_as])
        return Intake.model_validate({**self._outcome, "absorbed": list(self._absorbed)})

    def _shared_marks(self) -> dict[tuple[str, str], set[bytes]]:
        """For each new report and stored case whose periods overlap, the marks that they share."""
        holders = defaultdict(list)
        for case_id in self._marks.keys() - self._known_ids.keys():
            for mark in self._marks[case_id]:
                holders[mark].append(self._reports[case_id])
        shared: dict[tuple[str, str], set[bytes]] = defaultdict(set)
        marked = select(case_marks, cases.c.first_day, cases.c.last_day).join(cases)
        for batch in batches(holders):
            for mark, stored_id, first_day, last_day in self._db.execute(marked.where(case_marks.c.mark.in_(batch))):
                for case in holders[mark]:
                    if first_day <= case.period.last_day and case.period.first_day <= last_day:
                        shared[case.case_id, stored_id].add(mark)
        return shared

    def _open(self, case: Case) -> dict[str, Any]:
        self._stored_as[case.case_id] = case.case_id
        self._new_marks[case.case_id] = self._marks[case.case_id]
        self._outcome["opened"].append(case.case_id)
        self.events.append(("case.opened", {"case_id": case.case_id, "run_id": case.run_id, "score": case.score}))
        state = {"status": NEW, "has_news": False, "revision": 1, "first_seen": self._time, "updated_at": self._time}
        return {"case_id": case.case_id, **_columns(case), **state}

    def _update(self, rows: list[Row[Any]], reports: list[Case]) -> None:
        kept, *absorbed = rows
        before = [Case.model_validate_json(row.body) for row in rows]
        case = merging.merge([*before, *reports])
        news = bool(absorbed) or merging.adds_evidence(before[0], case)
        self._outcome["updated" if news else "unchanged"].append(kept.case_id)
        self._stored_as |= {report.case_id: kept.case_id for report in reports}
        self._absorbed |= {row.case_id: kept.case_id for row in absorbed}
        repeated = all(report.case_id in self._known_ids for report in reports)
        if repeated and not news and (case.score, case.cleared_hits) == (before[0].score, before[0].cleared_hits):
            return
        if news:
            self._new_marks[kept.case_id] = merging.marks(case)
        status = kept.status if all(row.status == kept.status for row in absorbed) else NEW
        state = {"status": status, "has_news": status != NEW and (news or kept.has_news), "revision": kept.revision + 1}
        self._rewritten.append({"stored_id": kept.case_id, **_columns(case), **state, "updated_at": self._time})
        details = {
            "case_id": kept.case_id,
            "run_id": case.run_id,
            "reported_as": [report.case_id for report in reports],
            "absorbed": [row.case_id for row in absorbed],
            "new_evidence": news,
            "status": status,
        }
        self.events.append(("case.updated", details))

    def _write(self, opened: list[dict[str, Any]]) -> None:
        last = self._db.scalar(select(func.max(case_ids.c.position))) or 0
        fresh = (case for case in self._reports.values() if case.case_id not in self._known_ids)
        ids = [
            {
                "case_id": case.case_id,
                "stored_as": self._stored_as[case.case_id],
                "position": position,
                "peers": json.dumps(case.peers),
            }
            for position, case in enumerate(fresh, start=last + 1)
        ]
        moves = [{"old": old, "new": new} for old, new in self._absorbed.items()]
        outdated = [{"old": case_id} for case_id in (*self._absorbed, *self._outcome["updated"])]
        marks = [{"mark": mark, "case_id": case_id} for case_id, own in self._new_marks.items() for mark in own]
        for statement, rows in (
            (cases.insert(), opened),
            (cases.update().where(cases.c.case_id == bindparam("stored_id")), self._rewritten),
            (case_ids.insert(), ids),
            (
                case_ids.update().where(case_ids.c.stored_as == bindparam("old")).values(stored_as=bindparam("new")),
                moves,
            ),
            (case_marks.delete().where(case_marks.c.case_id == bindparam("old")), outdated),
            (case_marks.insert(), marks),
            (cases.delete().where(cases.c.case_id == bindparam("old")), moves),
        ):
            if rows:
                self._db.execute(statement, rows)


def _columns(case: Case) -> dict[str, Any]:
    return {
        "priority": case.priority,
        "first_day": case.period.first_day,
        "last_day": case.period.last_day,
        "outline": Outline.of(case).model_dump_json(),
        "body": case.model_dump_json(),
    }
