"""The contract that every registered rule is held to, with every payment that fits it."""

import numpy as np
import pytest

from tests.helpers import AUCTIONS
from truthlab.analysis import claims
from truthlab.engines.compiled import history
from truthlab.engines.compiled.engine import CompiledEngine
from truthlab.engines.reference import ModelEngine
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose
from truthlab.mechanisms.registry import ALLOCATIONS, PAYMENTS
from truthlab.model.plays import PAYMENT, Outcomes
from truthlab.scenarios.loading import load

QUICK_PAIRS = (("ucb1", "second_price"), ("explore_then_commit", "second_price"))  # compiled by `make test`


def random_scenarios(name, rng):
    rule = ALLOCATIONS[name]
    for market in rule.markets:
        for example in rule.examples:
            base = {"rounds": int(rng.integers(8, 16)), "seed": int(rng.integers(2**32))}
            for scenario in claims.variants(name, market, example, base):
                lo, hi = scenario.market.lo, scenario.market.hi
                yield scenario.with_types(rng.uniform(lo, hi, scenario.terms.agents))


def check_engines_agree(compiled, draws):
    bids, request = compiled.own_bids(draws.size), compiled.request(agent=0)._replace(log=True, watch=True)
    fast, slow = (runner.settled(draws, bids, request) for runner in (compiled, compiled.in_mesa()))
    np.testing.assert_array_equal(fast.winners, slow.winners)
    np.testing.assert_array_equal(fast.signatures, slow.signatures)
    np.testing.assert_allclose(fast.ledgers, slow.ledgers, rtol=1e-11, atol=1e-11)
    np.testing.assert_allclose(fast.next_changes, slow.next_changes, rtol=1e-9)


def check_money_is_conserved(runner, draws):
    """What the agents' ledgers say was paid is what the platform charged."""
    scenario, request, awards = runner.scenario, runner.request(), []
    out = Outcomes.blank(1, scenario.terms.agents, len(scenario.terms.slots), request)
    model = ModelEngine(scenario).play_one(
        draws, runner.own_bids(1)[0], request, out, lambda model: awards.extend(model.awards)
    )
    won, charged = np.zeros(scenario.terms.agents), 0.0
    for award in awards:
        won[award.agent] += (units := scenario.market.units(1.0, award.reward))
        charged += award.price * units + award.fee
    charged += sum(scenario.mechanism.payment.settle(model.auction, *each) for each in enumerate(won))
    compiled = runner.play(draws, runner.own_bids(draws.size), request).ledgers[0, -1]
    assert charged == pytest.approx(compiled[:, PAYMENT].sum(), abs=1e-9)


def check_the_truth_gains_nothing(runner, draws):
    """Tried as a deviation, after a lie, the truth gets what it does in an ordinary play."""
    ordinary = runner.settled(draws, runner.own_bids(draws.size), runner.request()).ledgers[:, -1, 1]
    tried = runner.deviate(draws, 1, np.array([runner.scenario.market.hi, runner.scenario.types[1]]))
    np.testing.assert_allclose(tried[:, 1], ordinary, rtol=1e-11, atol=1e-11)


def check_compiling_changes_no_bit(compiled, draws):
    """Or a result would depend on what the process happened to have played before."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(history.Usage, "interprets", lambda *_: True)
        asked = draws, compiled.own_bids(draws.size), compiled.request(agent=0)._replace(watch=True)
        for first, second in zip(compiled.play(*asked), Runner(compiled.scenario).play(*asked), strict=True):
            np.testing.assert_array_equal(first, second)


def own_payment(scenario):
    written = scenario.to_dict()
    del written["mechanism"]["payment"]
    return load(written).mechanism.payment.name


def pairs():
    """Each pair compiles for seconds. With the integration tests, CI covers every rule and every payment."""
    for name in ALLOCATIONS:
        trials = claims.trials(name)
        own = set(map(own_payment, trials))
        for payment in dict.fromkeys(each.mechanism.payment.name for each in trials):
            tier = pytest.mark.integration if payment in own or name == "ucb1" else pytest.mark.slow
            yield pytest.param(name, payment, marks=[] if (name, payment) in QUICK_PAIRS else [tier])


def paying(payment, scenarios):
    return [each for each in scenarios if each.mechanism.payment.name == payment]


@pytest.mark.parametrize(("name", "payment"), list(pairs()))
def test_contract(name, payment):
    scenarios = paying(payment, random_scenarios(name, np.random.default_rng(0)))
    assert scenarios
    for scenario in scenarios:
        runner = Runner(scenario, "compiled")
        draws = runner.draws(Purpose.PLAY, 0, 4)
        check_engines_agree(runner, draws)
        check_compiling_changes_no_bit(runner, draws)
        check_money_is_conserved(runner, draws)
        check_the_truth_gains_nothing(runner, draws)

    claimed, wrong = 0, []
    for scenario in paying(payment, claims.trials(name)):
        for prop, found in claims.findings(scenario, workers=1)["properties"].items():
            claimed += found["claim"] is not None
            if found["claim"] == found["violated"]:
                wrong.append((prop, found, scenario.to_dict()["mechanism"], scenario.spec.rewards))
    assert claimed
    assert not wrong


@pytest.mark.parametrize("name", ALLOCATIONS)
def test_every_pair_plays_alike_in_the_model_and_in_the_uncompiled_kernel(name, monkeypatch):
    monkeypatch.setattr(history.Usage, "interprets", lambda *_: True)
    by_payment = {x.mechanism.payment.name: x for x in random_scenarios(name, np.random.default_rng(1))}
    for scenario in by_payment.values():
        runner = Runner(scenario)
        runner.engine = CompiledEngine(scenario, 1, lazy=True)
        draws = runner.draws(Purpose.PLAY, 0, 2)
        check_engines_agree(runner, draws)
        check_money_is_conserved(runner, draws)
        check_the_truth_gains_nothing(runner, draws)


@pytest.mark.parametrize("name", ALLOCATIONS)
def test_every_market_and_example_fits_some_payment(name):
    rule = ALLOCATIONS[name]
    assert {each.market.name for each in random_scenarios(name, np.random.default_rng(0))} == set(
        rule.markets
    )
    for example in rule.examples:
        assert list(claims.variants(name, rule.markets[0], example, claims.TRIAL)), example


def test_every_part_is_described_and_has_a_bundled_scenario():
    mechanisms = [load(name).mechanism for name in AUCTIONS]
    assert {each.rule.name for each in mechanisms} == set(ALLOCATIONS)
    assert {each.payment.name for each in mechanisms} == set(PAYMENTS)
    for part in (*ALLOCATIONS.values(), *PAYMENTS.values()):
        assert part.__doc__
        assert part.claimed
