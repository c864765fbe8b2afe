"""The default narrative: rules pick the facts, and sentence templates word them."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from itertools import chain, groupby, zip_longest

from ringtrace.model.case import Payment
from ringtrace.reports.attributes import bank_names, has_times
from ringtrace.reports.evidence import Books, Party, payee, payer
from ringtrace.reports.facts import GAP_LABELS, Fact, Facts, FactSheet, Origin
from ringtrace.reports.templates import Phrase, Sentences, say
from ringtrace.reports.values import Kind, listed, one_line, total

# These keep the longest narrative within the 20,000 characters that FinCEN takes.
MAX_HOLDERS = 8
MAX_STEPS = 24
MAX_DISCLOSED_HOLDERS = 24
MAX_HITS = 10

NEW_ACCOUNT_DAYS = 180

Paragraph = list[Phrase]


def select(sheet: FactSheet) -> Facts:
    """The rules of selection: leave out each attribute that would tell the reader nothing."""
    facts = sheet.facts
    value = {name: fact.value for name, fact in facts.items()}
    dull = {
        "account_age": value.get("account_age", 0) > NEW_ACCOUNT_DAYS,
        "round_count": value.get("round_count", 0) < max(2, value.get("count_all", 0) / 3),
        "peak_count": value.get("peak_count", 0) < max(4, value.get("count_all", 0) / 3),
        "smallest_in": value.get("smallest_in") == value.get("largest_in"),
        "smallest_out": value.get("smallest_out") == value.get("largest_out"),
        "ring_layers": value.get("ring_layers") == 1,
        "similarity": not value.get("similarity"),
    }
    return {name: fact for name, fact in facts.items() if not dull.get(name)}


def _dates(first: Fact, last: Fact) -> Phrase:
    return ["on ", first] if first.value == last.value else ["between ", first, " and ", last]


class Narrative:
    def __init__(self, sheet: FactSheet, sentences: Sentences) -> None:
        self._sheet = sheet
        self._evidence = sheet.evidence
        self._own = sheet.evidence.own
        self._sentences = sentences
        self._subject = sentences["other"]["one_subject" if len(self._own.accounts) == 1 else "many_subjects"][:1]

    def paragraphs(self) -> list[Paragraph]:
        """Who, what, when and where, how, and why."""
        facts: dict[str, Fact | Phrase] = {**select(self._sheet), "subject": [*self._subject]}
        for name, first, last in [
            ("dates_all", "first_date", "last_date"),
            ("dates_in", "first_in", "last_in"),
            ("dates_out", "first_out", "last_out"),
        ]:
            if first in facts and last in facts:
                facts[name] = _dates(self._sheet.facts[first], self._sheet.facts[last])

        own = self._own
        paid_first = own.outgoing and own.incoming and own.outgoing[0].timestamp < own.incoming[0].timestamp

        def section(name: str) -> Paragraph:
            entries = self._sentences[name]
            # To keep to the order of time, what was sent leads where it came first.
            keys = sorted(entries, key=lambda key: not key.startswith("sent")) if paid_first else entries
            added = ([entry.sentence] for entry in self._sheet.attributes if entry.sentence and entry.section == name)
            return [say(wordings, facts) for wordings in (*map(entries.__getitem__, keys), *added)]

        why = section("why")
        # The case's reason on the ring's width would only say it again.
        has_width = any(facts.get("ring_width") in sentence for sentence in why)
        first_holder, *other_holders = self._holders() or [[]]
        paragraphs = [
            section("summary"),
            section("who") + first_holder,
            *other_holders,
            section("what") + section("how"),
            *self._timeline(),
            why + self.reasons(without="width" if has_width else None),
            *self.closing(),
        ]
        for sentence in chain(*paragraphs):
            for words in (" payment totaling ", " internal payment totaling "):
                if words in sentence:
                    sentence[sentence.index(words)] = words.replace("totaling", "of")
        return paragraphs

    def reasons(self, without: str | None = None) -> Paragraph:
        told = {one_line(reason.text).rstrip(".") for reason in self._evidence.case.reasons if reason.factor == without}
        return [self._other("reason", reason) for reason in self._sheet.reasons if reason["reason"].text not in told]

    def closing(self) -> list[Paragraph]:
        """What no draft may leave out: sanctions hits, disclosures, the investigator's statements, and the gaps."""
        sheet = self._sheet
        statements = [Fact("statement", Kind.TEXT, (text,), text, (), "analyst") for text in sheet.statements]
        hits = [self._other("sanctions", hit) for hit in sheet.hits[:MAX_HITS]]
        silent = set(self._evidence.case.peers) - set(self._evidence.peers) or not self._evidence.peers
        return [
            [*hits, self._other("more_hits", {}) if len(sheet.hits) > MAX_HITS else []],
            *map(self._disclosure, self._evidence.peers.values()),
            [[statement] for statement in statements],
            [*self.gaps, self._other("undisclosed", {}) if silent else []],
        ]

    @cached_property
    def gaps(self) -> Paragraph:
        missing = {party: labels for party in sorted(self._own.accounts) if (labels := self._missing(party))}
        alike = len(missing) == len(self._own.accounts) > 1 and len({*missing.values()}) == 1
        if alike and not self._own.joint:
            return [self._other("gap_all", {"missing": [listed(missing.popitem()[1])]})]
        if len(missing) > MAX_HOLDERS:
            labels = tuple(dict.fromkeys(label for labels in missing.values() for label in labels))
            return [self._other("gap_some", {"missing": [listed(labels)]})]
        return [
            self._other(
                "gap_joint" if party in self._own.joint else "gap",
                {**self._sheet.accounts[party], "missing": [listed(labels)]},
            )
            for party, labels in missing.items()
        ]

    def _missing(self, party: Party) -> tuple[str, ...]:
        """What is not on record for the account, or for at least one of its holders."""
        known = [
            {*facts, *(["birth_date"] if holder and holder.kind == "company" else [])}
            for facts, holder in zip_longest(self._sheet.holders[party], self._own.holders.get(party, ()))
        ]
        everywhere = set.intersection(*known)
        return tuple(label for name, label in GAP_LABELS.items() if name not in everywhere)

    def _other(self, key: str, facts: Mapping[str, Fact | Phrase]) -> Phrase:
        return say(self._sentences["other"][key], facts)

    def _busiest(self, books: Books, limit: int) -> list[Party]:
        """The accounts with the most payments, in the order in which they first appear."""
        counts = Counter(party for row in books.payments for party in (payer(row), payee(row)))
        parties = [party for party in dict.fromkeys([*counts, *sorted(books.accounts)]) if party in books.accounts]
        kept = set(sorted(parties, key=lambda party: -counts[party])[:limit])
        return [party for party in parties if party in kept]

    def _holders(self) -> list[Paragraph]:
        paragraphs = [*map(self._held, self._busiest(self._own, MAX_HOLDERS))]
        return [*paragraphs, [self._other("more_holders", {})]] if len(self._own.accounts) > MAX_HOLDERS else paragraphs

    def _held(self, party: Party) -> Paragraph:
        account, holders = self._sheet.accounts[party], self._sheet.holders[party]
        if party not in self._own.joint:
            return [say(wordings, holders[0]) for wordings in self._sentences["holder"].values()]
        entries = self._sentences["joint"]
        details = [wordings for key, wordings in entries.items() if key != "holds"]
        return [
            say(entries["holds"], account),
            *(say(wordings, holder) for holder in holders if "names" in account for wordings in details),
        ]

    def _disclosure(self, books: Books) -> Paragraph:
        wordings = self._sentences["disclosure"]
        answers = [answer for answer in self._sheet.answers if answer["peer"].sources[0].bank == books.bank]
        peer = {"peer": answers[0]["peer"]}
        holders = self._busiest(books, max(1, MAX_DISCLOSED_HOLDERS // len(self._evidence.peers)))
        return [
            say(wordings["answer"], answers[-1]),
            *(
                say(wordings["joint" if party in books.joint else "holder"], self._sheet.holders[party][0] | peer)
                for party in holders
            ),
            *(
                say(wordings[key], {**self._measure(books, rows, "peer"), **peer})
                for key, rows in [("received", books.incoming), ("sent", books.outgoing)]
                if rows
            ),
        ]

    def _measure(self, books: Books, rows: Sequence[Payment], origin: Origin = "own") -> dict[str, Fact | Phrase]:
        facts = self._sheet.group(
            books.sources(rows),
            origin,
            count=(Kind.NUMBER, len(rows)),
            amount=(Kind.MONEY, total(rows)),
            first=(Kind.DATE, rows[0].timestamp.date()),
            last=(Kind.DATE, rows[-1].timestamp.date()),
        )
        return {**facts, "when": _dates(facts["first"], facts["last"])}

    def _timeline(self) -> list[Paragraph]:
        """Each payment if there are few; else each account's day; else the whole bank's stretches of days."""
        rows = self._own.payments
        timed = len(rows) <= MAX_STEPS and has_times(rows)
        if len(rows) <= MAX_STEPS:
            steps = [(row, self._payment(row, timed)) for row in rows]
        elif len(groups := self._grouped(lambda row: (row.timestamp.date(), self._holder_of(row)))) <= MAX_STEPS:
            steps = [(group[0], self._group(group, *self._holder_of(group[0]))) for group in groups]
        else:
            start = rows[0].timestamp.date()
            stretch = (rows[-1].timestamp.date() - start).days // (MAX_STEPS // 3) + 1
            groups = self._grouped(lambda row: ((row.timestamp.date() - start).days // stretch, self._way(row)))
            steps = [(group[0], self._group(group, self._way(group[0]))) for group in groups]
        days = [[step for _, step in day] for _, day in groupby(steps, key=lambda step: step[0].timestamp.date())]
        opening = self._other("timeline_with_times" if timed else "timeline", {})
        return [[opening, *days[0]], *days[1:]] if days else []

    def _way(self, row: Payment) -> str:
        if payer(row) not in self._own.accounts:
            return "received"
        return "internal" if payee(row) in self._own.accounts else "sent"

    def _holder_of(self, row: Payment) -> tuple[str, Party]:
        """A payment between two of the bank's own accounts is told from the payer's side."""
        return ("sent", payer(row)) if payer(row) in self._own.accounts else ("received", payee(row))

    def _grouped(self, key: Callable[[Payment], Hashable]) -> list[list[Payment]]:
        groups: dict[Hashable, list[Payment]] = {}
        for row in self._own.payments:
            groups.setdefault(key(row), []).append(row)
        return list(groups.values())

    def _account(self, party: Party, row: Payment) -> Phrase:
        if party in self._own.accounts:
            facts = self._sheet.holders[party][0]
            if party in self._own.joint:
                return ["joint account ", facts["account"]]
            account: Phrase = ["account ", facts["account"]]
            return [facts["name"], " (", *account, ")"] if "name" in facts else account
        facts = self._sheet.group(
            self._own.sources([row]),
            "own",
            account=(Kind.ACCOUNT, party[1]),
            bank=(Kind.BANK, self._evidence.bank_name(party[0])),
        )
        return ["account ", facts["account"], " at ", facts["bank"]]

    def _payment(self, row: Payment, timed: bool) -> Phrase:
        way, holder = self._holder_of(row)
        other = payer(row) if way == "received" else payee(row)
        facts = self._sheet.group(
            self._own.sources([row]),
            "own",
            amount=(Kind.MONEY, {row.currency: row.amount}),
            day=(Kind.DATE, row.timestamp.date()),
            time=(Kind.TIME, row.timestamp.time()),
            reference=(Kind.REFERENCE, row.transaction_id),
            count=(Kind.NUMBER, 1),
        )
        when: Phrase = ["on ", facts["day"], *((" at ", facts["time"]) if timed else ())]
        parties = {"holder": self._account(holder, row), "counterparty": self._account(other, row)}
        return say(self._sentences["timeline"][way], {**facts, **parties, "when": when})

    def _group(self, rows: list[Payment], way: str, holder: Party | None = None) -> Phrase:
        others = set(map(payer if way == "received" else payee, rows))
        banks = {bank for bank, _ in others}
        facts = self._sheet.group(
            self._own.sources(rows),
            "own",
            parties=(Kind.NUMBER, len(others)),
            bank_count=(Kind.NUMBER, len(banks)),
            banks=(Kind.BANK, bank_names(self._evidence, banks)),
        )
        places: Phrase = [facts["banks"]] if "banks" in facts else [facts["bank_count"], " banks"]
        parties: dict[str, Phrase] = {
            "holder": self._account(holder, rows[0]) if holder else [*self._subject],
            "counterparty": [facts["parties"], " accounts at ", *places]
            if len(others) > 1
            else self._account(others.pop(), rows[0]),
        }
        return say(self._sentences["timeline"][way], {**self._measure(self._own, rows), **parties})
