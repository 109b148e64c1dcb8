"""A payment rule: the price of each unit that an agent wins in round t."""

from truthlab import Auction, payment_rule


@payment_rule
def with_fee(auction: Auction, t: int, agent: int, fee: float = 0.1) -> float:
    # The critical bid is the worst bid that would still have won. Charge some way towards the bid.
    return float((1 - fee) * auction.critical[agent] + fee * auction.stated_bids[agent])
