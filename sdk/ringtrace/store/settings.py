"""Single values that outlive the process: the stop switch and the charter in force."""

from datetime import datetime

from sqlalchemy import select

from ringtrace.errors import InputError
from ringtrace.model.base import Record
from ringtrace.store.audit_log import AuditLog
from ringtrace.store.database import Database
from ringtrace.store.schema import now, settings

MAX_REASON = 500


class Remark(Record):
    """Who did something, when and why."""

    time: datetime
    actor: str
    reason: str


class Settings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, name: str) -> str | None:
        with self._database.read() as db:
            value: str | None = db.scalar(select(settings.c.value).where(settings.c.name == name))
        return value

    def put(self, name: str, value: str | None) -> bool:
        """Set or remove a value, and say whether that changed it."""
        with self._database.write() as db:
            if self.get(name) == value:
                return False
            db.execute(settings.delete().where(settings.c.name == name))
            if value is not None:
                db.execute(settings.insert().values(name=name, value=value))
            return True

    def remark(self, name: str) -> Remark | None:
        value = self.get(name)
        return Remark.model_validate_json(value) if value else None

    def put_remark(self, name: str, actor: str, reason: str) -> None:
        self.put(name, Remark(time=now(), actor=actor, reason=reason).model_dump_json())


class StopSwitch:
    """While it is on, no run message and no letter leaves the bank. It holds across restarts and processes."""

    def __init__(self, database: Database, audit: AuditLog) -> None:
        self._database = database
        self._settings = Settings(database)
        self._audit = audit

    def stopped(self) -> Remark | None:
        return self._settings.remark("stopped")

    def stop(self, actor: str, reason: str = "") -> None:
        if len(reason) > MAX_REASON:
            raise InputError(f"the reason may have {MAX_REASON} characters at most")
        # The reason is free text and might name a customer, so it stays out of the audit log.
        with self._database.write():
            self._settings.put_remark("stopped", actor, reason)
            self._audit.record("switch.stopped", actor)

    def resume(self, actor: str) -> None:
        with self._database.write():
            if self._settings.put("stopped", None):
                self._audit.record("switch.resumed", actor)
