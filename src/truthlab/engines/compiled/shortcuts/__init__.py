"""Work that `kernel.play_all` can skip without changing who wins. The Mesa model skips nothing."""

from truthlab.engines.compiled.shortcuts.base import Shortcut
from truthlab.engines.compiled.shortcuts.contenders import Contenders
from truthlab.engines.compiled.shortcuts.frozen import Frozen
from truthlab.mechanisms.allocation.learning import LearningRule
from truthlab.scenarios.scenario import Scenario

__all__ = ["Contenders", "Frozen", "Shortcut", "choose"]

CROWDED = 64  # agents beyond which a tree is faster than scoring everyone in vectors


def choose(scenario: Scenario) -> type[Shortcut]:
    rule, terms = scenario.mechanism.rule, scenario.terms
    if scenario.adapts:
        return Shortcut
    if scenario.mechanism.frozen_after < terms.rounds:
        return Frozen
    # A user's payment may read the score of any agent.
    if isinstance(rule, LearningRule) and not (
        rule.tosses_coins
        or scenario.mechanism.payment.plugin_functions
        or set(terms.market_features) - {"rate"}
    ):
        bounded = rule.ignores_the_round() or (rule.rises_with_clock and not rule.plugin_functions)
        if bounded and (rule.finds_roots or terms.agents > CROWDED):
            return Contenders
    return Shortcut
