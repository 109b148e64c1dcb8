"""The cheapest set whose weights reach a demand, found exactly by branch and bound."""

import math

from truthlab.markets.arrays import Floats

ENOUGH = 1e-9  # so that the order in which weights are added cannot decide whether they suffice


def cheapest_cover(costs: Floats, weights: Floats, demand: float, chosen: Floats, work: Floats) -> float:
    """Mark the set in `chosen` and return its cost, or infinity if no set suffices.

    Costs are positive. `work` is scratch space for twice as many numbers as there are items.
    """
    order, taken = work[: len(costs)], work[len(costs) :]
    count = _sort_by_cost_per_weight(costs, weights, order)
    best, depth = math.inf, 0
    while True:
        cost, missing = 0.0, demand - ENOUGH
        for place in range(depth):
            cost += taken[place] * costs[int(order[place])]
            missing -= taken[place] * weights[int(order[place])]
        if missing <= 0.0 and cost < best:
            best = cost
            for item in range(len(costs)):
                chosen[item] = 0.0
            for place in range(depth):
                chosen[int(order[place])] = taken[place]
        if missing > 0.0 and cost + _fractional_cost(costs, weights, order[depth:count], missing) < best:
            taken[depth] = 0.0 if _is_outclassed(costs, weights, order, taken, depth) else 1.0
            depth += 1
            continue
        while depth > 0 and not taken[depth - 1]:
            depth -= 1
        if depth == 0:
            return best
        taken[depth - 1] = 0.0


def _sort_by_cost_per_weight(costs: Floats, weights: Floats, order: Floats) -> int:
    """List the items that have any weight, and return how many they are."""
    count = 0
    for item in range(len(costs)):
        if weights[item] <= 0.0:
            continue
        place, ratio = count, costs[item] / weights[item]
        while place > 0 and costs[int(order[place - 1])] / weights[int(order[place - 1])] > ratio:
            order[place] = order[place - 1]
            place -= 1
        order[place] = item
        count += 1
    return count


def _fractional_cost(costs: Floats, weights: Floats, items: Floats, missing: float) -> float:
    """A lower bound on the cost of making up `missing` from `items`, which may be split."""
    cost = 0.0
    for place in range(len(items)):
        item = int(items[place])
        if weights[item] >= missing:
            return float(cost + costs[item] * missing / weights[item])
        cost += costs[item]
        missing -= weights[item]
    return math.inf


def _is_outclassed(costs: Floats, weights: Floats, order: Floats, taken: Floats, depth: int) -> bool:
    """Whether an item that was passed over costs no more and is no lighter. This keeps equal bids quick."""
    item = int(order[depth])
    for place in range(depth):
        other = int(order[place])
        if not taken[place] and costs[other] <= costs[item] and weights[other] >= weights[item]:
            return True
    return False
