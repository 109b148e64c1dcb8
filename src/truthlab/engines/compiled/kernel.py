"""The loop that Numba compiles. `AuctionModel.step` is its twin among Mesa agents."""

from truthlab.engines.compiled.conduct import Conduct
from truthlab.engines.compiled.shortcuts import Shortcut
from truthlab.markets.arrays import Floats, copy_into
from truthlab.markets.rewards import Rewards
from truthlab.mechanisms.auction import Auction
from truthlab.mechanisms.auctioneer import Auctioneer
from truthlab.model.plays import (
    ALLOCATIONS,
    NOBODY,
    Draws,
    Outcomes,
    Request,
    enter_sum,
    signed,
)


def play_all(
    mechanism: Auctioneer,
    rewards: Rewards,
    auction: Auction,
    draws: Draws,
    bids: Floats,
    request: Request,
    out: Outcomes,
    shortcut: Shortcut,
    conduct: Conduct,
    prices: Floats,
    context: Floats,
) -> None:
    """Play each row of `bids` on its draw."""
    tables = draws.tables
    watched = request.agent if request.watch else NOBODY
    for play in range(len(bids)):
        key, ledger = draws.realizations[play], out.ledgers[play, -1]
        state_bids(auction, bids[play])
        conduct.open(0, auction.stated_bids, draws.coins[play], request.agent)
        mechanism.open(auction, draws.coins[play], request.agent, request.side)
        signature, stop, t = 0, 0, 0
        while stop < len(request.stops):
            t += 1
            conduct.rebid(0, auction.stated_bids, auction.bids, t, ledger)
            for agent in range(0 if auction.all_present else auction.agents):
                auction.attending[agent] = rewards.attendance.attends(tables, key, agent, t)
            rewards.reveal_context(tables, key, t, context, auction.features)
            for slot in range(shortcut.allocate(mechanism, auction, t, prices, watched)):
                agent, prominence, price = auction.winners[slot], auction.prominence(slot), prices[slot]
                position = int(ledger[agent, ALLOCATIONS]) if rewards.by_pull else t - 1
                rate = rewards.rate(agent, t, auction.features)
                reward = rewards.reward(rewards.cell(tables, key, agent, position, rate), slot, prominence)
                reward = conduct.receive(0, agent, t, ledger, reward, prominence * rate, price)
                mechanism.observe(auction, t, slot, reward, price)
                if t <= shortcut.frozen_after:
                    signature = signed(signature, t, agent, auction.exploring[agent])
                if request.log:
                    out.winners[play, t - 1, slot] = agent
                    award = out.awards[play, t - 1, slot]
                    award[0], award[1], award[2] = reward, price, auction.exploring[agent]
            for agent in range(auction.agents if out.bids.shape[1] else 0):
                out.bids[play, t - 1, agent] = auction.stated_bids[agent]
            if request.watch:
                change = mechanism.next_change(auction, t, request.agent)
                out.next_changes[play] = min(out.next_changes[play], change)
            mechanism.rule.end_round(auction, t)
            if not request.log:
                t = shortcut.leap(auction, rewards, tables, key, (t, request.stops[stop]), prices, ledger)
            if t == request.stops[stop]:
                copy_into(out.ledgers[play, stop], ledger)
                stop += 1
        if t == auction.rounds:
            settle_play(mechanism, auction, conduct, 0, ledger)
        out.signatures[play] = signature


def state_bids(auction: Auction, bids: Floats) -> None:
    for agent in range(auction.agents):
        auction.stated_bids[agent] = bids[agent]


def settle_play(mechanism: Auctioneer, auction: Auction, conduct: Conduct, play: int, ledger: Floats) -> None:
    """Enter the payments that follow the last round."""
    for agent in range(auction.agents):
        reward, mean = conduct.reported(play, agent, ledger)
        amount, expected = mechanism.settle(auction, agent, ledger[agent, ALLOCATIONS], reward, mean)
        enter_sum(ledger[agent], amount, expected)
