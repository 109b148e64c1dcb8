"""How much work a play is. Batches and budgets go by this, so that no result depends on a machine's speed.

The unit is one agent's share of a round under a compiled rule. Only declared traits are counted.
"""

from truthlab.engines import batched, loop
from truthlab.engines.compiled.conduct import scripts_of
from truthlab.mechanisms.external.rule import BatchRule
from truthlab.scenarios.scenario import Scenario

SECOND = 300_000_000  # about so much work takes one
IN_PYTHON = 600  # a round of a class, apart from its agents
IN_A_PROGRAM = 10_000  # a round through a pipe
ON_ARRAYS = 20_000  # a round of a batch, apart from its rows
IN_THE_MODEL = 1_000  # an agent's share of a round in Mesa
OPENING = 30_000  # starting and ending a play that is not compiled


def cost(scenario: Scenario, last_round: int | None = None) -> int:
    """The work of finding one agent's utility, among many other plays."""
    terms, mechanism, rule = scenario.terms, scenario.mechanism, scenario.mechanism.rule
    rounds, pieces = last_round or terms.rounds, terms.rounds**1.5 if mechanism.payment.needs_hindsight else 1
    if rule.compiles and scripts_of(scenario) is not None:
        if mechanism.frozen_after < terms.rounds and not scenario.adapts and pieces == 1:
            return terms.agents * mechanism.frozen_after + terms.rounds // 4
        share = (10 if rule.is_expensive() else 1) + bool(scenario.adapts or terms.market_features)
        return int(share * terms.agents * rounds * pieces)
    if _is_batched(scenario):
        return int(_of_a_row(scenario) * rounds * pieces)
    own = ON_ARRAYS if isinstance(rule, BatchRule) else IN_A_PROGRAM if rule.name == "program" else IN_PYTHON
    each_round = own + terms.agents * IN_THE_MODEL
    if not rule.compiles and loop.serves(scenario):
        acting = sum(each.each_round for each in scenario.strategies)
        each_round = own + terms.agents * IN_THE_MODEL // 10 + 2 * acting * IN_THE_MODEL
    return int((OPENING + each_round * rounds) * pieces)


def width(scenario: Scenario) -> int:
    """How many plays are as much work as playing at all. Only a mechanism on arrays has such a price."""
    return ON_ARRAYS // _of_a_row(scenario) if _is_batched(scenario) else 0


def _is_batched(scenario: Scenario) -> bool:
    return isinstance(scenario.mechanism.rule, BatchRule) and batched.serves(scenario)


def _of_a_row(scenario: Scenario) -> int:
    return 20 + (20 if scenario.mechanism.rule.tosses_coins else 5) * scenario.terms.agents
