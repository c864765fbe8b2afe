"""The detection rule of docs/detection.md on pooled data, by brute force. It shares no code with the product."""

from collections import defaultdict, namedtuple
from datetime import datetime
from itertools import product

Leg = namedtuple("Leg", "payer payee first last value")


def find_legs(frame, rules):
    relationships = defaultdict(list)
    for row in frame.iter_rows(named=True):
        payer, payee = (row["payer_bank"], row["payer_account"]), (row["payee_bank"], row["payee_account"])
        if payer != payee:
            day = (row["timestamp"] - datetime(1970, 1, 1)).total_seconds() / 86400
            relationships[payer, payee].append((day, row["amount"]))
    legs, standing = [], defaultdict(list)
    for (payer, payee), payments in relationships.items():
        episodes = []
        for day, amount in sorted(payments):
            if not episodes or day - episodes[-1][-1][0] > rules.standing_days:
                episodes.append([])
            episodes[-1].append((day, amount))
        for episode in episodes:
            bursts = [[item for item in episode if 0 <= end - item[0] <= rules.leg_days] for end, _ in episode]
            burst = max(bursts, key=lambda items: sum(amount for _, amount in items))
            value = sum(amount for _, amount in burst)
            if value < 0.9 * sum(amount for _, amount in episode):
                for day, amount in episode:
                    standing[payer, int(day)] += [amount] if amount >= rules.amount_floor else []
            elif value >= rules.amount_floor:
                legs.append(Leg(payer, payee, burst[0][0], burst[-1][0], value))
    runs = {leg: standing[leg.payer, int(leg.first)] for leg in legs}
    in_pay_runs = {leg for leg, run in runs.items() if len(run) >= 5 and leg.value <= 4 * sum(run) / len(run)}
    return sorted(legs, key=lambda leg: (leg.first, leg.value)), in_pay_runs


class Rule:
    def __init__(self, frame, members, rules):
        self.members, self.rules = set(members), rules
        legs, self.in_pay_runs = find_legs(frame, rules)
        self.legs = [leg for leg in legs if {leg.payer[0], leg.payee[0]} & self.members]
        self.into, self.out_of = defaultdict(list), defaultdict(list)
        for leg in self.legs:
            self.into[leg.payee].append(leg)
            self.out_of[leg.payer].append(leg)
        self.next, self.previous = defaultdict(set), defaultdict(set)
        for account in list(self.into):
            if account[0] in self.members and not self.is_hub(account, account[0]):
                for leg_in, leg_out in self.links(account):
                    if leg_in.payer != leg_out.payee:
                        self.next[leg_in].add(leg_out)
                        self.previous[leg_out].add(leg_in)

    def windows(self, *legs):
        slots = [int(leg.first // (self.rules.window_days / 2)) for leg in legs]
        return set.intersection(*({slot - 1, slot} for slot in slots))

    def is_hub(self, account, viewer):
        """Only a member knows all of its account's legs; of a non-member's, each bank goes by those that it sees."""
        for legs in self.into[account], self.out_of[account]:
            seen = [leg for leg in legs if account[0] in self.members or viewer in (leg.payer[0], leg.payee[0])]
            windows = [window for leg in seen for window in self.windows(leg)]
            if any(windows.count(window) > self.rules.max_fan for window in set(windows)):
                return True
        return False

    def is_collector(self, account):
        span = self.rules.leg_days + self.rules.max_wait_days
        for out in self.out_of[account] if account[0] in self.members else ():
            before = [leg.value for leg in self.into[account] if 0 <= out.first - leg.first <= span]
            small = [value for value in before if value <= out.value / 5]
            if len(small) >= 10 and sum(small) >= out.value / 2:
                return True
        return False

    def is_routine(self, account, window):
        days = {int(leg.first) for leg in self.out_of[account] if window in self.windows(leg)}
        return account[0] in self.members and len(days) > max(16, self.rules.window_days / 3)

    def links(self, account):
        rules = self.rules

        def in_time(leg_in, leg_out):
            return leg_in.first <= leg_out.first <= leg_in.last + rules.max_wait_days

        def runs(legs):
            sizes = range(1, rules.max_parts + 1)
            return [legs[start : start + size] for start in range(len(legs)) for size in sizes]

        for leg_in, run in product(self.into[account], runs(self.out_of[account])):
            share = sum(leg.value for leg in run) / leg_in.value
            if rules.min_passed_on <= share <= 1.01 and all(in_time(leg_in, leg) for leg in run):
                yield from ((leg_in, leg) for leg in run if leg.value >= 0.1 * leg_in.value)
        for run, leg_out in product(runs(self.into[account]), self.out_of[account]):
            share = leg_out.value / sum(leg.value for leg in run)
            if rules.min_passed_on <= share <= 1.01 and in_time(run[0], leg_out) and run[-1].first <= leg_out.first:
                yield from ((leg, leg_out) for leg in run if leg.value >= 0.1 * leg_out.value)

    def sets(self, near, far, onward):
        """(owner, window, {element: paths})"""
        found = defaultdict(lambda: defaultdict(list))
        paths = [[leg] for leg in self.legs if getattr(leg, near)[0] in self.members]
        paths = [path for path in paths if near == "payee" or path[0] not in self.in_pay_runs]
        hubs = {}

        def in_one_piece(one, other):
            leg_in, leg_out = (one, other) if near == "payee" else (other, one)
            return self.rules.min_passed_on <= leg_out.value / leg_in.value <= 1.01

        for path in paths:
            owner, element = getattr(path[0], near), getattr(path[-1], far)
            if len(path) <= self.rules.internal_hops and element[0] == owner[0]:
                paths += [[*path, leg] for leg in onward[path[-1]] if leg not in path and in_one_piece(leg, path[-1])]
            if (element, owner[0]) not in hubs:
                hubs[element, owner[0]] = self.is_hub(element, owner[0]) or self.is_collector(element)
            if element != owner and not hubs[element, owner[0]]:
                for window in self.windows(*path):
                    found[owner, window][element].append(path)
        for (owner, window), elements in found.items():
            if len(elements) <= self.rules.max_set:
                yield owner, window, elements
            if len(elements) > self.rules.small_set:
                ranked = sorted(elements.items(), key=lambda item: min(map(rank, item[1])))
                yield owner, window, dict(ranked[: self.rules.small_set])

    def overlaps(self):
        """(window, source, destination, [(element, scatter path, gather path)])"""
        rules = self.rules
        gathers = [item for item in self.sets("payee", "payer", self.previous) if len(item[2]) >= rules.min_overlap]
        for source, window, scatter in self.sets("payer", "payee", self.next):
            for destination, other_window, gather in gathers if len(scatter) >= rules.min_overlap else ():
                if window != other_window or source == destination or not (shared := scatter.keys() & gather.keys()):
                    continue
                routes = [(item, *paths) for item in shared for paths in product(scatter[item], gather[item])]
                small = max(len(scatter), len(gather)) <= rules.small_set
                similar = len(shared) / len(scatter.keys() | gather.keys()) >= rules.similarity
                least = rules.min_overlap * (2 if self.is_routine(source, window) else 1)
                if width(routes) >= least and (small or similar):
                    yield window, source, destination, routes

    def chains(self):
        """(window, source, destination, [legs of a chain])"""
        found = defaultdict(list)
        chains = [[leg, onward] for leg in self.legs for onward in self.next[leg]] if self.rules.trace else []
        for chain in chains:
            source, destination = chain[0].payer, chain[-1].payee
            if len(chain) <= self.rules.max_layers:
                chains += [[*chain, leg] for leg in self.next[chain[-1]] if leg.payee != source]
            if all(leg.payee != destination for leg in chain[1:-1]):
                for window in self.windows(*chain):
                    found[window, source, destination].append(chain)
        for (window, source, destination), group in found.items():
            starts = {leg for leg in self.out_of[source] for out in self.next[leg] if window in self.windows(leg, out)}
            crowded = len(starts) > 4 * self.rules.min_trace_width or self.is_routine(source, window)
            least = self.rules.min_trace_width * (2 if crowded else 1)
            first_legs, last_legs = ({chain[end] for chain in group} for end in (0, -1))
            if len(first_legs) >= least and len(last_legs) >= self.rules.min_trace_width:
                yield window, source, destination, group

    def accounts(self):
        """The members' accounts that lie in a case."""
        findings = [
            (
                {(window, source, destination)} | {(window, path[0]) for _, *paths in routes for path in paths},
                routes,
                [],
            )
            for window, source, destination, routes in self.overlaps()
        ] + [
            ({(window, source, destination)} | {(window, leg) for chain in group for leg in chain}, [], group)
            for window, source, destination, group in self.chains()
        ]
        rings = []
        for keys, routes, group in findings:
            for other in [ring for ring in rings if ring[0] & keys]:
                rings.remove(other)
                keys, routes, group = keys | other[0], routes + other[1], group + other[2]
            rings.append((keys, routes, group))
        legs = [
            leg
            for _, routes, group in rings
            if group or width(routes) >= self.rules.min_width
            for path in [*group, *(path for _, *paths in routes for path in paths)]
            for leg in path
        ]
        return {account for leg in legs for account in (leg.payer, leg.payee) if account[0] in self.members}


def rank(path):
    return len(path), -path[0].value, path[-1].first, path[-1].value


def width(routes):
    return min(
        len(set(column)) for column in zip(*((item, one[0], other[0]) for item, one, other in routes), strict=True)
    )
