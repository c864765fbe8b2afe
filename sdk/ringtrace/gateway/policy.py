"""What the bank allows, whatever a charter or a coordinator asks."""

from pathlib import Path

from pydantic import Field, PositiveInt

from ringtrace.errors import PolicyError
from ringtrace.model.base import Record
from ringtrace.model.charter import Charter
from ringtrace.model.parameters import Parameters

_USUAL = Parameters()

# The lower one of these is, the less evidence makes the bank's accounts part of a case.
_FLOORS = ("min_overlap", "min_width", "min_trace_width", "similarity", "amount_floor")


class Policy(Record):
    min_overlap: int = Field(default=_USUAL.min_overlap, ge=0)
    min_width: int = Field(default=_USUAL.min_width, ge=0)
    min_trace_width: int = Field(default=_USUAL.min_trace_width, ge=0)
    similarity: float = Field(default=0, ge=0, le=1)
    amount_floor: float = Field(default=0, ge=0)
    allow_trace: bool = True
    peers: tuple[str, ...] | None = Field(default=None, description="The only banks that a charter may list.")

    max_runs_per_day: PositiveInt = 24
    max_runs_per_period: PositiveInt = 8
    max_period_days: PositiveInt | None = None
    max_sets: PositiveInt = 5_000_000
    max_sets_per_peer: PositiveInt = 50_000
    max_clock_skew_seconds: int = Field(default=900, ge=1, le=86_400)
    max_silence_seconds: float = Field(default=3600, gt=0, le=7 * 86_400)

    only_accounts: Path | None = None
    never_accounts: Path | None = None

    def check(self, charter: Charter, bank: str) -> None:
        """Refuse a charter that asks for more than the bank allows."""
        problems = [
            f"its {name} is {getattr(charter.parameters, name)}, under the floor of {getattr(self, name)}"
            for name in _FLOORS
            if getattr(charter.parameters, name) < getattr(self, name)
        ]
        if charter.parameters.trace and not self.allow_trace:
            problems.append("it has trace on, and allow_trace is off")
        if self.peers is not None and (strangers := set(charter.names) - {bank, *self.peers}):
            problems.append(f"it lists {', '.join(sorted(strangers))}, not among the allowed peers")
        if problems:
            raise PolicyError(f"the bank's policy refuses charter revision {charter.revision}: {'; '.join(problems)}")
