"""Samples of the truth that agents share, against each agent's own."""

import numpy as np
import pytest

import truthlab
from tests.helpers import audit, market
from truthlab.analysis.audit import bid_audit
from truthlab.analysis.audit.scan import Scan
from truthlab.analysis.audit.truths import Truths, can_be_shared
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose


@pytest.mark.parametrize("kind", ["ads", "crowd"])
def test_each_agent_gets_the_moments_of_its_own_plays(kind):
    scenario = market(kind=kind, types=[0.8, 0.5, 0.3], rounds=30, audit={"agents": ["c", "a", "b"]})
    runner = Runner(truthlab.load(scenario))
    truths = Truths(runner)
    for agent, asked, given in ((2, 10, 10), (2, 25, 25), (0, 12, 25), (1, 40, 40)):
        own = Scan.of(runner, agent, runner.draws(Purpose.PLAY, 0, given), np.empty(0)).measures()[:, 0]
        shared = truths.of(agent, asked)
        assert (shared.count == given).all()
        np.testing.assert_allclose(shared.mean, own.mean(axis=0))
        np.testing.assert_allclose(shared.squares, given * own.var(axis=0), atol=1e-9)
        np.testing.assert_array_equal([shared.least, shared.most], [own.min(axis=0), own.max(axis=0)])


def test_a_rival_that_shades_or_a_declared_coin_makes_each_truth_its_own():
    shading = market()
    shading["agents"][1]["strategy"] = {"name": "shade", "factor": 0.5}
    scenarios = market(), shading, market(payment="resampling"), market(payment="myerson")
    assert [can_be_shared(truthlab.load(each)) for each in scenarios] == [True, False, False, False]


def test_weak_agents_lies_are_shown_to_pay_on_fewer_plays(monkeypatch):
    scenario = market(types=[0.9, 0.5, 0.5, 0.5], rates=[0.5, 0.2, 0.2, 0.2], rounds=300, realizations=200)
    plays, final = [], Runner.final
    monkeypatch.setattr(Runner, "final", lambda *call: (plays.append(call[1].size), final(*call))[1])

    def shown():
        plays.clear()
        rows = audit(scenario | {"audit": {"bids": 11, "properties": ["stochastic_ic"]}})["gains"]
        return {row["agent"] for row in rows if row["lower"] > 0}, sum(plays)

    agents, shared = shown()
    monkeypatch.setattr(bid_audit, "can_be_shared", lambda _: False)
    assert len(agents) == 4
    assert shared < shown()[1]
