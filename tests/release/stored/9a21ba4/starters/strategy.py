"""A strategy: from an agent's private type to its bid."""

from truthlab import Bidder, strategy


@strategy
def cautious(me: Bidder, margin: float = 0.2) -> float:
    # Advertisers understate their value; workers and consumers overstate their cost.
    worst_bid = me.lo if me.market == "ads" else me.hi
    return me.private_type + margin * (worst_bid - me.private_type)
