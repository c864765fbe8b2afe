"""Laundering rings, drawn over accounts that also lead an ordinary life."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ringtrace.errors import InputError
from ringtrace_sim.generator.economy import Kind, Placement, Rings
from ringtrace_sim.generator.flows import Array, Flows


@dataclass(frozen=True)
class _Recipe:
    width: tuple[int, int] = (3, 16)
    layers: int = 1
    wait: tuple[float, float] = (0.1, 3)
    parts: tuple[int, int] = (1, 1)
    sources: tuple[int, int] = (1, 1)
    destinations: tuple[int, int] = (1, 1)


_RECIPES: dict[Kind, _Recipe] = {
    "plain": _Recipe(),
    "split": _Recipe(parts=(2, 4)),
    "slow": _Recipe(width=(4, 16), wait=(5, 12)),
    "camouflaged": _Recipe(),
    "two_layers": _Recipe(width=(4, 16), layers=2, wait=(0.1, 2.5)),
    "three_layers": _Recipe(width=(4, 16), layers=3, wait=(0.1, 2.5)),
    "four_layers": _Recipe(width=(4, 16), layers=4, wait=(0.1, 2.5)),
    "loose": _Recipe(width=(6, 16)),
    "merge": _Recipe(width=(6, 16), layers=2, wait=(0.1, 2.5)),
    "many_sources": _Recipe(width=(4, 12), sources=(2, 4)),
    "many_destinations": _Recipe(width=(4, 12), destinations=(2, 4)),
    "monthly": _Recipe(width=(4, 12)),
}
_SCATTER_DAYS = 4
_MONTH = 30


class Recruiter:
    """Hands out accounts, each to one ring at most. Banks are indices into `names`, with the members first."""

    def __init__(
        self, rng: np.random.Generator, names: Sequence[str], members: int, bank: Array, quiet: Array, busy: Array
    ) -> None:
        self._rng, self._names, self._members = rng, names, members
        self._pools = {False: self._by_bank(quiet, bank), True: self._by_bank(busy, bank)}
        self._left = {key: np.array([len(pool) for pool in pools]) for key, pools in self._pools.items()}

    def _by_bank(self, accounts: Array, bank: Array) -> list[Array]:
        accounts = self._rng.permutation(accounts)
        banks = bank[accounts]
        limits = np.cumsum(np.bincount(banks, minlength=len(self._names)))
        return np.split(accounts[np.argsort(banks, kind="stable")], limits[:-1])

    def cast(self, placement: Placement, sizes: tuple[int, int, int], busy_ends: bool) -> tuple[Array, Array, Array]:
        """The sources, mules and destinations of one ring, `sizes` of each."""
        members = np.arange(len(self._names)) < self._members
        source_banks = destination_banks = mule_banks = members
        if placement != "anywhere":
            source_banks = destination_banks = self._one_of(members, busy_ends, placement)
            if placement not in ("ends_together", "one_bank"):
                destination_banks = self._one_of(members & ~source_banks, busy_ends, placement)
            mule_banks = {
                "mules_at_source": source_banks,
                "mules_at_destination": destination_banks,
                "mules_outside": ~members,
                "one_bank": source_banks,
            }.get(placement, members & ~source_banks & ~destination_banks)
        sources, mules, destinations = sizes
        return (
            np.array([self._take(source_banks, busy_ends, placement) for _ in range(sources)]),
            np.array([self._take(mule_banks, False, placement) for _ in range(mules)]),
            np.array([self._take(destination_banks, busy_ends, placement) for _ in range(destinations)]),
        )

    def _bank(self, allowed: Array, busy: bool, placement: Placement) -> int:
        limits = np.cumsum(self._left[busy] * allowed)
        if not limits[-1]:
            wanted = "busy accounts" if busy else "accounts"
            need = {"mules_at_third": "a third member", "mules_outside": "a non-member"}.get(placement, "more accounts")
            raise InputError(f"too few {wanted} for rings placed '{placement}': ask for fewer rings, or supply {need}")
        return int(np.searchsorted(limits, self._rng.random() * limits[-1], side="right"))

    def _one_of(self, allowed: Array, busy: bool, placement: Placement) -> Array:
        chosen: Array = np.arange(len(allowed)) == self._bank(allowed, busy, placement)
        return chosen

    def _take(self, allowed: Array, busy: bool, placement: Placement) -> int:
        bank = self._bank(allowed, busy, placement)
        self._left[busy][bank] -= 1
        return int(self._pools[busy][bank][self._left[busy][bank]])


def draw_rings(
    plan: Sequence[Rings], recruiter: Recruiter, days: float, rng: np.random.Generator
) -> tuple[Flows, pl.DataFrame]:
    """The rings' payments, all within `days`, and the table (index, ring, kind) of their accounts."""
    flows: list[Flows] = []
    accounts: list[tuple[int, str, str]] = []
    for wanted in plan:
        name = wanted.kind if wanted.placement == "anywhere" else f"{wanted.kind}/{wanted.placement}"
        for _ in range(wanted.count):
            ring = _schedule(_one_ring(wanted, recruiter, rng), wanted.kind, days, rng)
            accounts += [(int(index), str(len(flows)), name) for index in np.union1d(ring.payer, ring.payee)]
            flows.append(ring)
    schema = {"index": pl.Int64(), "ring": pl.String(), "kind": pl.String()}
    return Flows.join(flows), pl.DataFrame(accounts, schema, orient="row")


def _one_ring(wanted: Rings, recruiter: Recruiter, rng: np.random.Generator) -> Flows:
    recipe = _RECIPES[wanted.kind]
    width, source_count, destination_count = (
        int(rng.integers(*limits, endpoint=True))
        for limits in (wanted.width or recipe.width, recipe.sources, recipe.destinations)
    )
    sizes = [width, max(1, round(width / rng.uniform(2, 3)))] if wanted.kind == "merge" else [width] * recipe.layers
    sources, mules, destinations = recruiter.cast(
        wanted.placement, (source_count, sum(sizes), destination_count), busy_ends=wanted.kind == "camouflaged"
    )
    holders, *later_layers = np.split(mules, np.cumsum(sizes)[:-1])

    typical = wanted.amount * rng.lognormal(0, 0.5)
    shares = typical * rng.uniform(0.65, 1.35, (source_count, width)) / source_count
    # Several sources pay the same mule within a day or so of each other.
    paid = rng.uniform(0, _SCATTER_DAYS, width) + rng.uniform(0, source_count > 1, shares.shape)
    legs = [Flows.of(sources[:, None], holders, paid, shares)]
    held, since = shares.sum(axis=0), paid.max(axis=0)

    def after_cut(amount: Array) -> Array:
        return amount * rng.uniform(0.9, 0.99, len(amount))

    for layer in later_layers:
        onward = np.arange(len(holders)) % len(layer)
        sent, day = after_cut(held), since + rng.uniform(*recipe.wait, len(holders))
        legs.append(Flows.of(holders, layer[onward], day, sent))
        holders, held, since = layer, np.bincount(onward, sent), np.zeros(len(layer))
        np.maximum.at(since, onward, day)

    parts = rng.integers(*recipe.parts, len(holders), endpoint=True) * destination_count
    mule = np.repeat(np.arange(len(holders)), parts)
    weight = rng.uniform(0.4, 1.6, len(mule))
    sent = after_cut(held)[mule] * weight / np.bincount(mule, weight)[mule]
    day = since[mule] + rng.uniform(*recipe.wait, len(mule))
    if wanted.kind == "loose":
        sent, day = typical * rng.uniform(0.3, 1.7, len(mule)), rng.uniform(0, _SCATTER_DAYS, len(mule))
    legs.append(Flows.of(holders[mule], destinations[np.arange(len(mule)) % destination_count], day, sent))
    return Flows.join(legs)


def _schedule(ring: Flows, kind: Kind, days: float, rng: np.random.Generator) -> Flows:
    """Move a ring that starts on day 0 to a random start. In a period too short for it, it runs faster."""
    day = ring.second / 86_400
    day *= min(1, 0.98 * days / day.max())
    room = 0.99 * days - day.max()
    if kind != "monthly":
        return Flows.of(ring.payer, ring.payee, day + rng.uniform(0, room), ring.amount)
    starts = np.arange(rng.uniform(0, room % _MONTH), room, _MONTH)[:, None]
    return Flows.of(ring.payer, ring.payee, day + starts, ring.amount * rng.uniform(0.8, 1.2, starts.shape))
