"""How much work a play is. Batches and budgets go by this, so that no result depends on a machine's speed.

The unit is one agent's share of a round under a compiled rule. Only declared traits are counted.
"""

from truthlab.scenarios.scenario import Scenario

SECOND = 300_000_000  # about so much work takes one
IN_PYTHON = 600  # a round of a class, apart from its agents
IN_A_PROGRAM = 10_000  # a round through a pipe
IN_THE_MODEL = 1_000  # an agent's share of a round in Mesa
OPENING = 30_000  # starting and ending a play that is not compiled


def cost(scenario: Scenario) -> int:
    """The work of finding one agent's utility."""
    terms, mechanism, rule = scenario.terms, scenario.mechanism, scenario.mechanism.rule
    acting = [(i, each) for i, each in enumerate(scenario.strategies) if each.acts_by_round]
    pieces = terms.rounds**1.5 if mechanism.payment.needs_hindsight else 1
    if rule.compiles and all(each.script(scenario.bidder(i, each, 0)) for i, each in acting):
        if mechanism.frozen_after < terms.rounds and not acting and pieces == 1:
            return terms.agents * mechanism.frozen_after + terms.rounds // 4
        share = (10 if rule.is_dear() else 1) + bool(acting or terms.departures)
        return int(share * terms.agents * terms.rounds * pieces)
    in_loop = not (rule.compiles or acting)
    own = IN_A_PROGRAM if rule.name == "program" else IN_PYTHON
    each_round = own + terms.agents * (IN_THE_MODEL // 10 if in_loop else IN_THE_MODEL)
    return int((OPENING + each_round * terms.rounds) * pieces)
