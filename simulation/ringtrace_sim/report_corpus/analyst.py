"""A simulated analyst, whose reports stand in for a bank's past ones.

The analyst has a house style unlike the default narrative's, and picks among wordings at random. Whether a topic is
mentioned is drawn from a logistic rule of that topic's own: on how unusual its value is, how grave and how large the
case is, and one other attribute.
"""

import math
from collections.abc import Iterator
from random import Random
from statistics import fmean, pstdev
from typing import NamedTuple

from ringtrace.reports import Kind, Reporter
from ringtrace.reports.facts import Fact, FactSheet
from ringtrace.reports.loki.history import PastReport
from ringtrace.reports.templates import PLACEHOLDER, compose, fill
from ringtrace_sim.report_corpus.cases import generate_cases


class Topic(NamedTuple):
    """`lean` is the log-odds of a mention in an ordinary case. `driver` is the attribute whose value sways it."""

    lean: float
    driver: str
    wordings: tuple[str, ...]


def _topic(lean: float, driver: str, *wordings: str) -> Topic:
    return Topic(lean, driver, wordings)


# "@" stands for "the account" or "the accounts".
# fmt: off
TOPICS = (
    _topic(9, "", "[filer] is filing this report on suspected layering of [total_all] in [count_all] transactions.",
           "[filer] is filing this report after finding [count_all] suspicious transactions worth [total_all]."),
    _topic(2, "", "The activity ran from [first_date] to [last_date].",
           "The transactions took place between [first_date] and [last_date]."),
    _topic(-1, "duration_days", "It spanned [duration_days] days.", "The pattern lasted [duration_days] days."),
    _topic(-1, "", "The review covered the period from [period_start] to [period_end]."),
    _topic(1.5, "account_count", "The matter concerns [account_count] accounts at the bank."),
    _topic(3, "", "The subject is [subject_name], who holds account [subject_account].",
           "Account [subject_account] is held by [subject_name]."),
    _topic(0, "", "The customer was born on [subject_born].", "The customer's date of birth is [subject_born]."),
    _topic(0.5, "", "The stated line of work is [subject_occupation]."),
    _topic(-0.5, "", "The relationship was opened on [subject_opened]."),
    _topic(-0.5, "account_age", "The activity began [account_age] days after the account was opened."),
    _topic(1, "", "In the scheme, @ served as [accounts_role].", "Within the scheme, @ acted as [accounts_role]."),
    _topic(9, "", "@ received [count_in] credits totaling [total_in].",
           "@ received a total of [total_in] in [count_in] credits."),
    _topic(0, "parties_in", "The credits came from [parties_in] senders."),
    _topic(0.5, "banks_in", "The funds arrived from [banks_in].", "The credits came from customers of [banks_in]."),
    _topic(-0.5, "largest_in", "The largest credit was [largest_in]."),
    _topic(-1.5, "average_in", "The average credit was [average_in]."),
    _topic(0.5, "total_internal", "A total of [total_internal] moved in [count_internal] internal transfers."),
    _topic(9, "", "@ sent [count_out] debits totaling [total_out].",
           "@ paid out a total of [total_out] in [count_out] debits."),
    _topic(0, "parties_out", "The debits went to [parties_out] recipients."),
    _topic(0.5, "banks_out", "The funds were sent to [banks_out].", "The debits went to customers of [banks_out]."),
    _topic(-0.5, "largest_out", "The largest debit was [largest_out]."),
    _topic(-1.5, "average_out", "The average debit was [average_out]."),
    _topic(1.5, "passed_share", "Debits equaled [passed_share] of the credits."),
    _topic(-0.5, "retained", "Only [retained] remained.", "@ retained [retained]."),
    _topic(0.5, "hold_hours", "Funds typically left within [hold_hours] hours.",
           "Funds were typically held for [hold_hours] hours."),
    _topic(0.5, "round_count", "There were [round_count] transactions in round amounts."),
    _topic(-1, "peak_count", "Activity peaked on [peak_date] with [peak_count] transactions."),
    _topic(1, "ring_width", "Shared analysis links the activity to a ring of [ring_width] parallel routes.",
           "Shared analysis shows [ring_width] parallel routes between the same parties."),
    _topic(0, "ring_layers", "The funds crossed [ring_layers] layers of mules."),
    _topic(-0.5, "similarity", "The two ends show an overlap of [similarity]."),
    _topic(0, "peer_count", "The scheme reaches [peer_count] other member banks."),
    _topic(0, "score", "The alert was rated [score] out of 100."),
)
# fmt: on
_ASIDES = (
    "The branch called the customer on {day} and got no answer.",
    "The matter was referred to Team {team} for follow-up.",
    "The bank will keep monitoring the relationship.",
)


class Written(NamedTuple):
    """A past report, with the templates from which it was made, as an answer key."""

    report: PastReport
    templates: tuple[str, ...]


def _size(fact: Fact) -> float:
    if fact.kind is Kind.MONEY:
        return math.log1p(max(fact.value.values()))
    return len(fact.value) if fact.kind is Kind.BANK else math.log1p(fact.value)


def _in_house_style(fact: Fact) -> Fact:
    if fact.kind is Kind.DATE:
        return fact._replace(text=f"{fact.value:%m/%d/%Y}")
    return fact._replace(text=fact.text.replace("USD ", "$"))


def generate_reports(count: int, seed: int) -> Iterator[Written]:
    """The seed changes the cases and the draws. The analyst's habits are always the same."""
    samples = list(generate_cases(count, seed, joint=0))
    reporter = Reporter()
    sheets = [reporter.facts(sample.case, sample.customers) for sample in samples]
    drivers = sorted({topic.driver for topic in TOPICS} - {""} | {"count_all"})
    sizes = {name: [_size(sheet.facts[name]) for sheet in sheets if name in sheet.facts] or [0] for name in drivers}
    scales = {name: (fmean(values), pstdev(values) or 1) for name, values in sizes.items()}
    random, habits = Random(seed), Random(0)  # noqa: S311
    rules = [
        (
            topic,
            [
                (topic.driver, habits.uniform(1, 3) * (-1 if topic.driver in ("account_age", "hold_hours") else 1)),
                ("score", habits.uniform(0, 2)),
                ("count_all", habits.uniform(0, 2)),
                (habits.choice(drivers), habits.uniform(-1.5, 1.5)),
            ],
        )
        for topic in TOPICS
    ]

    def unusual(sheet: FactSheet, name: str) -> float:
        return (_size(sheet.facts[name]) - scales[name][0]) / scales[name][1] if name in sheet.facts else 0

    for sample, sheet in zip(samples, sheets, strict=True):
        facts = {name: _in_house_style(fact) for name, fact in sheet.facts.items()}
        subject = "the accounts" if len(sample.case.accounts) > 1 else "the account"
        templates = []
        for topic, weights in rules:
            odds = math.exp(topic.lean + sum(weight * unusual(sheet, name) for name, weight in weights))
            [wording] = random.choices(topic.wordings, [2, 1][: len(topic.wordings)])
            if {*PLACEHOLDER.findall(wording)} <= facts.keys() and random.random() < odds / (1 + odds):
                wording = wording.replace("@", subject)
                templates.append(wording[0].upper() + wording[1:])
        aside = random.choice(_ASIDES).format(day=f"{sample.case.period.end:%m/%d/%Y}", team=random.choice("BCDE"))
        text, _ = compose([[*(fill(template, facts) or [] for template in templates), [aside]]])
        yield Written(PastReport(narrative=text, case=sample.case, customers=sample.customers), tuple(templates))
