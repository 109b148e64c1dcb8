"""The two markets so far, in words and numbers."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from truthlab.analysis.rounding import snapped, utility_noise
from truthlab.dashboard import witnesses
from truthlab.dashboard.menu import Choice, Offer
from truthlab.dashboard.twins import Twins
from truthlab.markets.arrays import Floats
from truthlab.markets.terms import DEPARTURES
from truthlab.model.plays import ALLOCATIONS, PAYMENT, REWARD
from truthlab.report.sentences import bid, figure, percent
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
    coins = (
        "one draw of the coins"
        if any(each.scenario.tosses_coins(twins.liar) for each in twins.runners)
        else ""
    )
    this = f"one realization, with {coins}" if coins else "one realization"
    this = f"This is {coins if coins and scenario.table is not None else this}"
    if witness and not witnesses.is_of_a_lie(offer.scenario):
        return f"{this}, with a lie of your own. What this witness proves is shown by truthlab replay."
    if choice._replace(realization="1") == offer.opening and offer.witnessed_gain is not None:
        return f"{this}. On average the witness's lie {_outcome(offer.witnessed_gain)} by the last round."
    return f"{this}; an audit gives the verdict."


def notes(offer: Offer, twins: Twins) -> Iterator[str]:
    """What else bears on the numbers."""
    scenario, payment, market = twins.scenario, twins.scenario.mechanism.payment, twins.scenario.market
    if payment.coin_chance:
        yield (
            f"The payment hangs on a coin that comes up in {percent(payment.coin_chance)} of plays, "
            "so a lie can pay in most plays and still lose on average."
        )
    if payment.settles and twins.running:
        yield "Payments are settled after the last round, and the gain may change then."
    if departures := [DEPARTURES[key] for key in scenario.terms.departures]:
        yield f"In this market {'; '.join(departures)}."
    if not market.admits(twins.bids[1]):
        yield f"The bid misses the reserve of {figure(market.kind_end)}."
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


def _by_lying(twins: Twins) -> str:
    scenario, (truth, stated) = twins.scenario, twins.bids
    word, lie = type_key(scenario.market.name), twins.deviation
    # A drawn type has 15 digits, which matter only where the lie is that close to it.
    swap = f"{bid(stated)} in place of {bid(truth) if figure(truth) == figure(stated) else figure(truth)}"
    if not lie:
        told = f"telling its strategy a {word} of" if scenario.tells_strategy else "bidding"
        return f"by {told} {swap}"
    first = f"takes its {word} to be" if lie.each_round or scenario.tells_strategy else "bids"
    return "when it " + f"{first} {swap} and " * bool(stated != truth) + lie.describe(word)


def _outcome(gain: float) -> str:
    return f"{'gains' if gain > 0 else 'loses'} {figure(abs(gain))}" if gain else "gains nothing"


def _listed(names: Sequence[str]) -> str:
    more = len(names) - NAMES_LISTED
    return ", ".join(map(name, names[:NAMES_LISTED])) + f" and {more:,} more" * (more > 0)
