"""Index rules written straight from their definitions, sharing no code with the package."""

import itertools
import math


def estimate(rule, total, pulls, t, rounds):
    clock = {"greedy": 1, "ucb1": t, "horizon": rounds, "explore_then_commit": rounds}[rule]
    return total / pulls + math.sqrt(2 * math.log(clock) / pulls)


def play(rule, payment, kind, by_pull, bids, rows, agent, worth=1.5):
    """One agent's units and payment, with bids in [0, 1] and an opening of one pull each."""
    count, rounds, kind_end = len(bids), len(rows[0]), 0 if kind == "ads" else 1
    pulls, totals, seen, units, paid = [0] * count, [0] * count, [0] * count, 0, 0
    for t in range(1, rounds + 1):
        winner, price = t - 1, kind_end
        if t > count:
            u = [estimate(rule, totals[i], pulls[i], t, rounds) for i in range(count)]
            scores = [
                {"ads": b * x, "crowd": worth * x - b, "grid": (worth - b) * x}[kind]
                for b, x in zip(bids, u, strict=True)
            ]
            winner = scores.index(max(scores))
            s, own = max(scores[:winner] + scores[winner + 1 :], default=-math.inf), u[winner]
            if payment == "first_price":
                price = bids[winner]
            elif kind == "crowd":
                price = min(1, max(0, worth * own - s))
            elif own > 0:
                price = min(1, max(0, s / own if kind == "ads" else worth - s / own))
        reward = rows[winner][seen[winner] if by_pull else t - 1]
        seen[winner] += 1
        if t <= count or rule != "explore_then_commit":
            pulls[winner] += 1
            totals[winner] += reward
        if winner == agent:
            units += 1 if kind == "crowd" else reward
            paid += price * (1 if kind == "crowd" else reward)
    return units, paid


def tables(rates, rounds):
    """Every binary table, with its chance."""
    for cells in itertools.product((0, 1), repeat=len(rates) * rounds):
        rows = [cells[i * rounds : (i + 1) * rounds] for i in range(len(rates))]
        yield (
            rows,
            math.prod(p if cell else 1 - p for p, row in zip(rates, rows, strict=True) for cell in row),
        )
