"""The bank's policy, applied to one run."""

from datetime import timedelta
from pathlib import Path

import polars as pl

from ringtrace.errors import PolicyError
from ringtrace.gateway.policy import Policy
from ringtrace.ledger import account_key, is_listed
from ringtrace.ledger.accounts import tidy_ids
from ringtrace.model.period import Period
from ringtrace.model.run import Invitation
from ringtrace.store import Store
from ringtrace.store.schema import now
from ringtrace.tables import ROW, read_table

_HEADERS = ("account", "account id", "account number", "account no", "iban")
_SPREADSHEET_NUMBER = r"(?i)^\d([.,]\d+)?e\+\d+$"


class PolicyGuard:
    """Reads the account lists when it is made, so that each run uses that day's. A list that fails stops the run."""

    def __init__(self, policy: Policy, store: Store) -> None:
        self._policy = policy
        self._store = store
        self.max_sets = policy.max_sets
        self.max_sets_per_peer = policy.max_sets_per_peer
        self.only = read_accounts(policy.only_accounts) if policy.only_accounts else None
        self.never = read_accounts(policy.never_accounts) if policy.never_accounts else None
        self.admitted: Invitation | None = None
        self.allowed_accounts = self.excluded_accounts = 0

    def admit(self, invitation: Invitation) -> None:
        policy = self._policy
        if self._store.runs.get(invitation.attempt_id):
            raise PolicyError("the invitation has been used before")
        if (skew := abs((now() - invitation.issued_at).total_seconds())) > policy.max_clock_skew_seconds:
            raise PolicyError(
                f"the invitation's time is {skew:.0f} s from this bank's: it is stale, or a clock is wrong"
            )
        self.check_period(invitation.period)
        self.admitted = invitation

    def check_period(self, period: Period) -> None:
        policy, runs = self._policy, self._store.runs
        if policy.max_period_days and (days := (period.end - period.start).days) > policy.max_period_days:
            raise PolicyError(f"the period has {days} days, and max_period_days is {policy.max_period_days}")
        if runs.count_for(period) >= policy.max_runs_per_period:
            raise PolicyError(f"this period has had its {policy.max_runs_per_period} runs (max_runs_per_period)")
        # Otherwise moving the period by a day would get round the limit above.
        if runs.count_since(now() - timedelta(days=1)) >= policy.max_runs_per_day:
            raise PolicyError(f"the last 24 hours have had their {policy.max_runs_per_day} runs (max_runs_per_day)")

    def excluded(self, accounts: pl.Series) -> pl.Series:
        excluded = pl.repeat(False, len(accounts), eager=True)
        if self.only is not None:
            excluded |= ~is_listed(accounts, self.only)
        if self.never is not None:
            excluded |= maybe_listed(accounts, self.never)
        self.excluded_accounts = int(excluded.sum())
        self.allowed_accounts = len(accounts) - self.excluded_accounts
        return excluded


def maybe_listed(accounts: pl.Series, entries: pl.Series) -> pl.Series:
    """For a list on which a miss would be a leak: also ignores punctuation, and zeros that a spreadsheet dropped."""

    def bare(ids: pl.Series) -> pl.Series:
        key = account_key(pl.lit(ids)).str.replace_all(r"[\W_]", "").str.strip_chars_start("0")
        return pl.select(key).to_series()

    return is_listed(accounts, entries) | bare(accounts).is_in(bare(entries).implode())


def read_accounts(path: Path) -> pl.Series:
    """The `account` column of a table."""
    table = read_table(path, expect=_HEADERS)
    column = table.require(*_HEADERS)
    account, rows = pl.col(column), table.rows.with_columns(tidy_ids(table.rows[column]).alias(column))
    for damage, problem in (
        (account.is_null(), "the account is missing"),
        (
            account.str.contains(_SPREADSHEET_NUMBER),
            "a spreadsheet has rounded this account; format the column as text",
        ),
    ):
        if not (damaged := rows.filter(damage)).is_empty():
            raise table.error(damaged[ROW][0], column, problem)
    return rows[column].unique()
