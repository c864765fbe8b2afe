"""Innocent money that also scatters from one account, passes through many, and gathers in another."""

import numpy as np

from ringtrace_sim.generator.flows import Array, Flows
from ringtrace_sim.generator.population import Population


def housing(folk: Population, budget: int) -> Flows:
    """An employer houses its workers, who pay the same landlord within days of each payday."""
    site, worker = _groups(folk, budget / (2 * folk.months), 5, 40)
    sites = int(site.max(initial=0)) + 1
    employer, landlord = folk.anyone(folk.trades["employers"], sites), folk.anyone(folk.trades["landlords"], sites)
    job, day = folk.monthly((folk.rng.integers(0, 28, sites) + 0.3)[site])
    wage = folk.money(1900, 0.2, len(worker))[job] * folk.money(1, 0.05, len(job))
    rent = folk.money(650, 0.25, sites).round(-1)[site[job]]
    wages = Flows.of(employer[site[job]], worker[job], day, wage)
    return _in_step(wages, Flows.of(worker[job], landlord[site[job]], day + folk.rng.uniform(0.1, 5, len(job)), rent))


def marketplace(folk: Population, budget: int) -> Flows:
    """A platform pays its sellers weekly, and they restock from a few wholesalers. Sellers come and go quickly."""
    weeks = np.arange(0, folk.days, 7)
    group, seller = _groups(folk, budget / (1.4 * len(weeks)), 6, 25)
    groups = int(group.max(initial=0)) + 1
    platform = folk.popular(folk.trades["platforms"], groups, 1.5)[group]
    wholesaler = folk.anyone(folk.trades["wholesalers"], groups)[group]
    stall, day = folk.while_it_lasts((platform % 5 + 0.35)[:, None] + weeks, churn=0.12)
    payout = folk.money(850, 0.6, len(seller))[stall] * folk.money(1, 0.35, len(stall))
    cost = folk.rng.uniform(0.5, 0.85, len(seller))[stall] * folk.money(1, 0.12, len(stall))
    orders = Flows.of(seller[stall], wholesaler[stall], day + folk.rng.exponential(1.2, len(stall)), payout * cost)
    payouts = Flows.of(platform[stall], seller[stall], day, payout)
    return _in_step(payouts, orders, folk.rng.random(len(stall)) < 0.8)


def school(folk: Population, budget: int) -> Flows:
    """For a trip, each class's parents pay one of their number, who pays the school. Siblings link the classes."""
    trips = max(1, budget // 72)
    trip = np.repeat(np.arange(trips), folk.rng.integers(1, 6, trips))
    district = folk.anyone(folk.people, trips)
    place = folk.nearby(district, folk.people, folk.trades["schools"], 0)[trip]
    treasurer = folk.nearby(district[trip], folk.people, folk.people, 60)
    price, announced = folk.money(140, 0.7, trips).round()[trip], folk.rng.uniform(-10, folk.days, trips)[trip]

    pupils = folk.rng.integers(14, 31, len(trip))
    form = np.repeat(np.arange(len(trip)), pupils)
    parent = folk.nearby(district[trip[form]], folk.people, folk.people, 60)
    paid = folk.daytime(announced[form] + folk.rng.uniform(0, 10, len(form)))
    handed_in = folk.daytime(announced + folk.rng.uniform(11, 15, len(trip)))
    return Flows.join(
        [Flows.of(treasurer, place, handed_in, price * pupils), Flows.of(parent, treasurer[form], paid, price[form])]
    )


def insurance(folk: Population, budget: int) -> Flows:
    """An insurer settles claims, and most claimants pay a repairer. A storm sends many to the same one in days."""
    rng, claims = folk.rng, int(budget / 1.8)
    storms = max(1, claims // 120)
    storm, stormy = rng.integers(0, storms, claims), rng.random(claims) < 0.3
    struck = folk.nearby(folk.anyone(folk.people, storms)[storm], folk.people, folk.people, 400)
    claimant = np.where(stormy, struck, folk.anyone(folk.people, claims))
    after_storm = rng.uniform(-10, folk.days, storms)[storm] + rng.gamma(3, 4, claims)
    day = folk.daytime(np.where(stormy, after_storm, rng.uniform(0, folk.days, claims)))
    payout = folk.money(2600, 0.85, claims)
    # Most pay the whole bill, which is the payout plus the policy's excess; the rest settle for a cheaper repair.
    bill = np.where(
        rng.random(claims) < 0.75, payout + rng.choice([0, 150, 300, 500], claims), payout * rng.uniform(0.4, 1, claims)
    )
    repairer = folk.nearby(claimant, folk.people, folk.trades["repairers"], 1.5)
    payouts = Flows.of(folk.popular(folk.trades["insurers"], claims, 1.5), claimant, day, payout)
    repairs = Flows.of(claimant, repairer, day + rng.gamma(1.5, 6, claims), bill)
    return _in_step(payouts, repairs, rng.random(claims) < 0.8)


def _groups(folk: Population, wanted: float, least: int, most: int) -> tuple[Array, Array]:
    """About `wanted` different people, and the group that each is in."""
    people = folk.rng.permutation(folk.distinct(folk.people, min(wanted, len(folk.people) / 10)))
    limits = np.cumsum(folk.rng.integers(least, most + 1, len(people) // least + 1))
    return np.searchsorted(limits, np.arange(len(people)), side="right"), people


def _in_step(received: Flows, passed_on: Flows, passes: Array | bool = True) -> Flows:
    """Put each payment next to the one it funds, so that cutting the list to a budget keeps both or neither."""
    count = len(received)
    rows = np.arange(2 * count).reshape(2, count).T
    return Flows.join([received, passed_on])[rows[np.column_stack(np.broadcast_arrays(np.ones(count, bool), passes))]]
