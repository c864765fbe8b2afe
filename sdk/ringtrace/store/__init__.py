"""What a bank keeps between runs: cases, runs, mail, settings and the audit log, in SQLite or PostgreSQL."""

from ringtrace.store.store import Store

__all__ = ["Store"]
