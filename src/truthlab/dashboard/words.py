"""The two markets so far, in words and numbers."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from truthlab.analysis.rounding import snapped, utility_noise
from truthlab.dashboard.menu import Choice, Offer
from truthlab.dashboard.twins import Twins
from truthlab.markets.arrays import Floats
from truthlab.markets.terms import MARKET_FEATURES
from truthlab.model.plays import ALLOCATIONS, PAYMENT, REWARD
from truthlab.report.sentences import brief, figure, listed, percent
from truthlab.scenarios.population import type_key

MARKETS = ("Truth", "Lie")
NAMES_LISTED = 5


def headline(twins: Twins) -> str:
    liar, rounds = name(twins.scenario.names[twins.liar]), twins.scenario.terms.rounds
    if not twins.round:
        return f"Step or play to see what {liar} gets {_by_lying(twins)}."
    outcome = _outcome(float(without_noise(twins, twins.now().gain)))
    return f"After round {twins.round:,} of {rounds:,}, {liar} {outcome} {_by_lying(twins)}."


def standing(offer: Offer, choice: Choice, twins: Twins) -> str:
    """How far the headline goes."""
    scenario, witness = twins.scenario, offer.scenario.spec.witness
    this = "This is one realization"
    if any(each.scenario.tosses_coins(twins.liar) for each in twins.runners):
        coins = "one draw of the coins"
        this = f"{this}, with {coins}" if scenario.table is None else f"This is {coins}"
    if witness and not offer.witnesses_a_lie:
        return f"{this}, with a lie of your own. What this witness proves is shown by truthlab replay."
    if choice._replace(realization="1") == offer.opening and offer.witnessed_gain is not None:
        return f"{this}. On average the witness's lie {_outcome(offer.witnessed_gain)} by the last round."
    return f"{this}; an audit gives the verdict."


def notes(offer: Offer, twins: Twins) -> Iterator[str]:
    """What else bears on the numbers."""
    scenario, payment, market = twins.scenario, twins.scenario.mechanism.payment, twins.scenario.market
    if payment.coin_chance:
        yield (
            f"The payment hangs on a coin that comes up in {percent(payment.coin_chance, 6)} of plays, "
            "so a lie can pay in most plays and still lose on average."
        )
    if payment.settles and twins.running:
        yield "Payments are settled after the last round, and the gain may change then."
    if features := [
        MARKET_FEATURES[key] for key in scenario.terms.market_features if key not in ("reserve", "budget")
    ]:
        yield f"In this market {'; '.join(features)}."
    if not market.admits(twins.bids[1]):
        yield f"The bid misses the reserve of {figure(market.kind_end)}."
    elif market.has_reserve:
        yield f"The reserve price is {figure(market.kind_end)}."
    if scenario.has_target[twins.liar]:
        yield "The liar maximises value: its utility is its clicks' worth if it keeps its target, or else 0."
    if twins.deviation and twins.deviation.partners:
        yield f"Utility is the owner's, with that of {_listed([*twins.deviation.partners])}."
    yield from _budgets(twins)
    if truthful := [scenario.names[agent] for agent in offer.made_truthful if agent != twins.liar]:
        yield f"Here those who would learn between auctions or look ahead bid the truth: {_listed(truthful)}."


def ledger(twins: Twins) -> list[list[str]]:
    """The liar's totals and the latest round, with a column for each market, under a header."""
    scenario, now, liar = twins.scenario, twins.now(), twins.liar
    own, budget = now.ledgers[:, liar], scenario.terms.budgets[liar]
    totals = {
        "Utility": without_noise(twins, now.utilities),
        "Allocations": own[:, ALLOCATIONS],
        "Reward": own[:, REWARD],
        "Payment": without_noise(twins, own[:, PAYMENT]),
    }
    if budget < math.inf:
        totals["Budget left"] = without_noise(twins, budget - own[:, PAYMENT])
    if scenario.has_target[liar]:
        totals["Cost for a click"] = own[:, PAYMENT] / np.where(own[:, REWARD], own[:, REWARD], np.inf)
        totals["Target"] = scenario.types[[liar, liar]]
    winners = ([scenario.names[award.agent] for award in market.awards] for market in twins.markets)
    return [
        [scenario.names[liar], *MARKETS],
        *([label, *map(figure, pair)] for label, pair in totals.items()),
        ["Latest bid", *(figure(market.auction.stated_bids[liar]) for market in twins.markets)],
        ["Latest winners", *(_listed(names) or "nobody" for names in winners)],
    ]


def name(agent: str) -> str:
    """Set apart, so that one written from right to left does not reorder its sentence."""
    return agent if agent.isascii() else f"\N{FIRST STRONG ISOLATE}{agent}\N{POP DIRECTIONAL ISOLATE}"


def without_noise(twins: Twins, money: ArrayLike) -> Floats:
    """Zero for what an audit would put down to rounding."""
    scenario, ledgers = twins.scenario, twins.now().ledgers[:, twins.liar]
    return snapped(np.asarray(money), utility_noise(scenario, ledgers, scenario.types[twins.liar]).sum())


def _budgets(twins: Twins) -> Iterator[str]:
    """Among many, the liar's and those that have run out come first."""
    names, (truth, lie) = twins.scenario.names, twins.ran_out
    budgets = {names[i]: each for i, each in enumerate(twins.scenario.terms.budgets) if each < math.inf}
    order = sorted(budgets, key=lambda each: (each != names[twins.liar], each not in truth | lie))
    for agent in order[:NAMES_LISTED]:
        ends = (_end(each.get(agent)) for each in (truth, lie))
        said = ": it {} with the truth, and {} with the lie".format(*ends) * (agent in truth | lie)
        yield f"The budget of {name(agent)} is {figure(budgets[agent])}{said}."
    if rest := order[NAMES_LISTED:]:
        yield f"There are budgets also for {_listed(rest)}."


def _end(round: int | None) -> str:
    if round is None:
        return "has not run out"
    return f"ran out in round {round:,}" if round else "never covered the bid"


def _by_lying(twins: Twins) -> str:
    scenario, (truth, stated) = twins.scenario, twins.bids
    word, lie = type_key(scenario.market.name), twins.deviation
    swap = f"{brief(stated, truth)} in place of {brief(truth, stated)}"
    if not lie:
        told = f"telling its strategy a {word} of" if scenario.keeps(twins.liar) else "bidding"
        return f"by {told} {swap}"
    if lie.only_round:
        return f"by bidding {swap} {lie.describe(word)}"
    first = f"takes its {word} to be" if lie.each_round or scenario.keeps(twins.liar) else "bids"
    return "when it " + f"{first} {swap} and " * bool(stated != truth) + lie.describe(word)


def _outcome(gain: float) -> str:
    return f"{'gains' if gain > 0 else 'loses'} {figure(abs(gain))}" if gain else "gains nothing"


def _listed(names: list[str]) -> str:
    return listed(list(map(name, names)), NAMES_LISTED)
