"""What counts as a ring. Every member of a run uses the same values, which the charter fixes."""

from typing import Literal

from pydantic import Field, PositiveFloat

from ringtrace.model.base import Record


class Parameters(Record):
    version: Literal[1] = 1

    rates: dict[str, PositiveFloat] = Field(default_factory=dict, description="Worth of one unit of each currency.")
    amount_floor: float = Field(100, ge=0, description="A leg worth less than this is ignored.")
    min_width: int = Field(4, ge=3, le=16, description="Mules that two ends must share.")
    min_trace_width: int = Field(3, ge=2, le=16, description="Chains of passed-on money that must join two ends.")
    trace: bool = Field(True, description="Whether the trace round runs.")
