"""Plug-ins as a user of the release wrote them: every decorator option, and every documented member."""

import math

from truthlab import Auction, Bidder, allocation_rule, index_rule, payment_rule, strategy


@index_rule
def hopeful(total, pulls, t, rounds, width=0.5, power: int = 1, horizon: bool = False):
    return total / pulls + width * (math.log(rounds if horizon else t) / pulls) ** power


def note_reward(auction, t, agent, reward, weight):
    auction.memory[0, agent] += weight * (reward - auction.memory[0, agent])
    auction.memory[1, agent] = t


@allocation_rule(learn=note_reward, memory=2, payment="first_price")
def recent(auction: Auction, t: int, weight: float = 0.5) -> None:
    if t <= auction.agents:
        auction.explore(t - 1)
        return
    best, most = 0, -math.inf
    for i in range(auction.agents):
        estimate = auction.memory[0, i] + auction.totals[i] / auction.pulls[i]
        score = auction.market.score(auction.bids[i], estimate) + (t - auction.memory[1, i]) / auction.rounds
        if score > most:
            best, most = i, score
    auction.award(best)


@allocation_rule
def even_rates(auction, t):
    market = auction.market
    first, second = market.score(auction.bids[0], 0.5), market.score(auction.bids[1], 0.5)
    auction.award(0 if first >= second else 1, market.critical_bid(min(first, second), 0.5))


@allocation_rule(payment="first_price")
def in_turn(auction, t):
    for slot in range(len(auction.slots)):
        auction.explore((t + slot) % auction.agents)


@allocation_rule(payment="first_price")
def by_context(auction, t):
    auction.award(0 if auction.features[0] > auction.features[1] else 1)


@allocation_rule(coins=True, payment="first_price")
def lottery(auction, t):
    auction.award(0 if auction.coin(t, 0) * auction.bids[0] > auction.coin(t, 1) * auction.bids[1] else 1)


@allocation_rule(payment="first_price")
def backwards(auction, t):
    """The worse bid wins, which breaks monotonicity in every market."""
    first, second = auction.market.score(auction.bids[0], 0.5), auction.market.score(auction.bids[1], 0.5)
    auction.award(0 if first < second else 1)


@payment_rule
def harsh(auction, t, agent):
    """The worst price there is, which breaks individual rationality in every market."""
    return auction.market.lo + auction.market.hi - auction.market.kind_end


@payment_rule
def blended(auction: Auction, t: int, agent: int, share: float = 0.75) -> float:
    if auction.exploring[agent]:
        return auction.market.reward_value / 8
    return share * auction.critical[agent] + (1 - share) * auction.stated_bids[agent]


@payment_rule(coins=True)
def random_price(auction, t, agent):
    return auction.coin(t, agent)


def halve_on_heads(auction, agent, mu):
    return auction.stated_bids[agent] * (0.5 if auction.heads[agent] else 1.0)


def rebate_on_heads(auction, agent, units, mu):
    return -0.25 * units if auction.heads[agent] else 0.0


@payment_rule(move=halve_on_heads, settle=rebate_on_heads, coin="mu", prices=(-0.25, 1.0))
def rebated(auction, t, agent, mu=0.5):
    return auction.bids[agent]


def square(auction, agent):
    return auction.stated_bids[agent] ** 2


def refund(auction, agent, units):
    return -0.125 * units


@payment_rule(move=square, settle=refund, prices=(-0.125, 1.0))
def squared(auction, t, agent):
    return auction.bids[agent]


@strategy
def by_terms(me: Bidder, factor: float = 0.5) -> float:
    step = (me.hi - me.lo) / me.rounds
    return float(me.scaled(factor)) + (step if me.market == "ads" else -step)


@strategy(coins=True)
def random_bid(me):
    return me.private_type * me.coin(3)


def digested(past):
    """A number from 0 to 1 that each member of `past` moves."""
    members = past.private_type, past.bid, past.allocations, past.reward, past.payment, past.utility
    return (1 + math.sin(sum(place * member for place, member in enumerate(members, 1)))) / 2


@strategy(learns=True)
def from_last(me):
    return me.private_type if me.last is None else digested(me.last) * (1 - 1 / me.auction**3)


@strategy(each_round=True)
def from_so_far(me):
    return me.private_type if me.so_far is None else digested(me.so_far) * (1 - 1 / me.round**3)


BIDS = (0.25, 0.65, 0.95)


@strategy(privileges=["counterfactual"])
def with_hindsight(me):
    return me.private_type if me.last is None else BIDS[int(me.counterfactual(BIDS).argmax())]


@strategy(privileges=["foresight"])
def with_foresight(me):
    return BIDS[int(me.foresight(BIDS).argmax())]


def basis(context):
    return context[0] * context[1], 1 - context[0]


def psi(x):
    return x * x / 8
