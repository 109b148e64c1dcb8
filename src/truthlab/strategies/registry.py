"""The built-in strategies."""

from truthlab.strategies import drawn, each_round, learning, plain
from truthlab.strategies.protocol import Strategy

STRATEGIES: dict[str, type[Strategy]] = {
    strategy.name: strategy
    for strategy in (
        plain.Truthful,
        plain.Shade,
        plain.Fixed,
        drawn.DrawnBid,
        learning.Exp3,
        learning.QLearning,
        learning.HillClimbing,
        learning.Hedge,
        learning.BestResponse,
        learning.Clairvoyant,
        each_round.Noise,
        each_round.OverbidThenShade,
        each_round.Pacing,
        each_round.TargetCost,
        each_round.RoundLearner,
        each_round.Withholding,
    )
}
