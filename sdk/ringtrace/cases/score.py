"""Scores a case from 0 to 100, from the ring's shape and the bank's own legs, with a sentence for every point."""

from dataclasses import dataclass
from math import log, log10

from ringtrace.model.case import Reason, RingShape
from ringtrace.model.parameters import Parameters


@dataclass(frozen=True)
class Evidence:
    """Measures of a bank's own legs in one case. Money is in the unit of the rate table."""

    legs: int
    new_legs: int
    typical_value: float  # the median leg
    days: float  # from the first payment to the last
    mules: int  # own intermediaries for which both sides are in the ledger
    passed_on: float  # the median of their money out over money in
    paid_first: int  # of those mules, the ones that were paid before they paid


def _share(value: float) -> float:
    return min(1.0, max(0.0, value))


def _reason(factor: str, points: float, text: str) -> Reason:
    return Reason(factor=factor, points=round(points, 1), text=text)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _some(part: int, whole: int, one: str, many: str) -> str:
    if whole == 1:
        return f"the {one}" if part else f"no {one}"
    return f"{'each' if part == whole else part or 'none'} of the {whole} {many}"


def _width(shape: RingShape) -> Reason:
    text = f"The consortium found {shape.width} parallel routes between the same two accounts"
    if shape.layers > 1:
        text += f", through up to {shape.layers} layers of intermediaries"
    if shape.sources + shape.destinations > 2:
        text += f"; the ring has {_count(shape.sources, 'source')} and {_count(shape.destinations, 'destination')}"
    complexity = (shape.layers > 1) + (shape.sources + shape.destinations > 2)
    return _reason("width", 30 * _share(log(shape.width / 2, 6) + 0.2 * complexity), f"{text}.")


def _amounts(evidence: Evidence, rules: Parameters) -> Reason:
    floor = rules.amount_floor or Parameters().amount_floor
    times = evidence.typical_value / floor
    text = (
        f"The typical sum that one account in the ring paid another, in this bank's records, is {times:,.1f} times "
        f"the smallest sum that the analysis examines{'' if rules.amount_floor else ' by default'}."
    )
    return _reason("amounts", 20 * _share(log10(times) / 2), text)


def _passed_on(evidence: Evidence, shape: RingShape) -> Reason:
    if evidence.mules:
        closeness = _share(1 - abs(1 - evidence.passed_on) / 0.5)
        text = f"The typical intermediary at this bank paid out {evidence.passed_on:.0%} as much as it received."
    elif shape.traced:
        closeness, text = 0.9, "Other banks traced the money as passed straight on along the routes."
    else:
        closeness, text = 0.0, "No intermediary is known to have passed the money straight on."
    return _reason("passed_on", 25 * closeness, text)


def _timing(evidence: Evidence, rules: Parameters) -> Reason:
    speed = _share(1 - evidence.days / rules.window_days)
    text = f"The payments at this bank fall within {_count(int(evidence.days) + 1, 'day')}"
    if evidence.mules:
        speed *= 0.5 + 0.5 * evidence.paid_first / evidence.mules
        who = _some(evidence.paid_first, evidence.mules, "intermediary", "intermediaries")
        text += f", and {who} here received money before paying any out"
    return _reason("timing", 15 * speed, f"{text}.")


def _novelty(evidence: Evidence) -> Reason:
    which = _some(evidence.new_legs, evidence.legs, "flow", "flows")
    text = f"In {which} of money at this bank, the payer had not paid that payee earlier in the records examined."
    return _reason("novelty", 10 * evidence.new_legs / evidence.legs, text)


def score(shape: RingShape, evidence: Evidence, rules: Parameters) -> tuple[float, tuple[Reason, ...]]:
    """The score and its reasons, the weightiest first."""
    reasons = (
        _width(shape),
        _amounts(evidence, rules),
        _passed_on(evidence, shape),
        _timing(evidence, rules),
        _novelty(evidence),
    )
    return round(sum(reason.points for reason in reasons), 1), tuple(sorted(reasons, key=lambda item: -item.points))
