"""What the protocol hands to a bank's case building."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class RingParts:
    """A bank's parts of rings, in the numbers of its own graph. `ids` is the case id in every frame."""

    shapes: pl.DataFrame  # `ids`, and the fields of `RingShape`
    accounts: pl.DataFrame  # `ids`, `account`, `role`
    legs: pl.DataFrame  # `ids`, `leg`
    partners: pl.DataFrame  # `ids`, and a `bank` at the other end of the ring
