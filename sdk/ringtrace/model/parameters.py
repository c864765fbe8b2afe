"""What counts as a ring. Every member of a run uses the same values, which the charter fixes."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from ringtrace.model.base import Record


class Parameters(Record):
    version: Literal[1] = 1

    # Legs
    rates: dict[str, PositiveFloat] = Field(default_factory=dict, description="Worth of one unit of each currency.")
    amount_floor: float = Field(default=100, ge=0, description="A leg worth less than this is ignored.")
    leg_days: int = Field(default=14, ge=1, le=366, description="The longest that one leg's payments may take.")
    standing_days: int = Field(
        default=100, ge=1, le=1100, description="Payments that follow each other this closely are one relationship."
    )
    window_days: int = Field(
        default=48, ge=2, le=732, multiple_of=2, description="A ring lies in one window; windows overlap by half."
    )
    max_fan: int = Field(default=128, ge=4, le=1024, description="With more legs in or out per window, a hub.")

    # Passing money on
    max_wait_days: int = Field(default=10, ge=0, le=366, description="The longest that a mule holds the money.")
    min_passed_on: float = Field(default=0.8, gt=0, le=1, description="The least share that a mule passes on.")
    max_parts: int = Field(default=4, ge=1, le=16, description="Legs into which a mule splits, or which it merges.")

    # Sets
    internal_hops: int = Field(default=2, ge=0, le=3, description="Own accounts that a set's path may pass through.")
    small_set: int = Field(default=24, ge=4, le=64, description="Sets up to this size are compared without sampling.")
    max_set: int = Field(default=4096, ge=64, le=65536, description="Of a larger set, only the largest legs count.")
    similarity: float = Field(default=0.2, gt=0, le=1, description="The Jaccard similarity that a large set needs.")
    bands: int = Field(default=200, ge=8, le=255, description="MinHash bands of two rows.")
    screen_rule: Literal["prob", "sim"] = Field(default="prob", description="The CSGM rule that screens sets.")
    false_hits: float = Field(default=1, ge=1e-6, le=100, description="Expected false hits per filter and run.")

    # Rings
    min_overlap: int = Field(default=3, ge=2, le=16, description="Shared mules that join two ends.")
    min_width: int = Field(default=4, ge=2, le=64, description="Mules that a ring found by sets needs in all.")
    trace: bool = Field(default=True, description="Whether chains of passed-on money are followed.")
    min_trace_width: int = Field(default=3, ge=2, le=64, description="Chains that must join two ends.")
    max_layers: int = Field(default=4, ge=1, le=6, description="Mules in one chain.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min_overlap > min(self.min_width, self.small_set):
            raise ValueError("min_overlap may exceed neither min_width nor small_set")
        return self
