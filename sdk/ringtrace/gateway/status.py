"""How the gateway is doing, in terms that an operator can act on."""

from collections.abc import Iterable
from datetime import timedelta

from pydantic import Field

from ringtrace.model.base import Record
from ringtrace.store import Store
from ringtrace.store.runs import Run, RunStatus
from ringtrace.store.schema import now
from ringtrace.store.settings import Remark

_REMIND_FOR = timedelta(days=45)


class Status(Record):
    bank: str
    connected: bool | None = Field(description="Whether the link to the coordinator is up; null if this has no link.")
    stopped: Remark | None = Field(description="Set while the stop switch is on.")
    last_run: Run | None
    last_completed_run: Run | None
    cases: dict[str, int] = Field(description="Cases by status.")
    letters_waiting: int
    audit_checkpoint: str = Field(description="Keep it elsewhere, and give it to `ringtrace audit verify`.")
    warnings: tuple[str, ...] = Field(description="All that needs attention. Empty if nothing does.")


def read_status(store: Store, *, connected: bool | None = None, problems: Iterable[str | None] = ()) -> Status:
    with store.read():
        stopped, refusal = store.switch.stopped(), store.settings.remark("refusal")
        last = next(iter(store.runs.recent(1)), None)
        completed = next(iter(store.runs.recent(1, status=RunStatus.COMPLETED)), None)
        warnings = list(filter(None, problems))
        if stopped:
            warnings.append(f"{stopped.actor} stopped all sharing at {stopped.time:%Y-%m-%d %H:%M} UTC")
        if refusal:
            warnings.append(f"the last request was refused at {refusal.time:%Y-%m-%d %H:%M} UTC: {refusal.reason}")
        for run in store.runs.unfinished(since=now() - _REMIND_FOR):
            warnings.append(f"{run.period.first_day} to {run.period.last_day} needs another run: {run.problem}")
        if completed and completed.outcome:
            warnings += completed.outcome.warnings
        return Status(
            bank=store.bank,
            connected=connected,
            stopped=stopped,
            last_run=last,
            last_completed_run=completed,
            cases=store.cases.counts(),
            letters_waiting=store.mail.waiting(),
            audit_checkpoint=str(store.audit.head()),
            warnings=tuple(warnings),
        )
