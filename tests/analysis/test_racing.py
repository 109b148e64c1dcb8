"""Races on samples whose means are known."""

import math

import numpy as np

import truthlab
from tests.helpers import market
from truthlab.analysis.racing import GAIN, Race
from truthlab.analysis.statistics import Moments

ALPHA = 0.025
SCENARIO = truthlab.load(market(realizations=50))


def raced(truths, lies, shared=None):
    """One lie. Both utilities lie between 0 and 100, and are given for every draw."""
    utilities = np.column_stack([truths, lies])
    samples = np.dstack([utilities - truths[:, None], utilities])
    low, high = np.array([[0.0, 0], [-100, 0]]), np.array([[0.0, 100], [100, 100]])
    race = Race(
        samples[:50], low, high, ALPHA, lambda lies, start, stop: samples[start:stop, lies], ALPHA, shared
    )
    race.find_best(SCENARIO.vary_audit(max_samples=len(truths) // 2))
    return race


def test_a_truth_that_earns_nothing_is_sampled_without_the_lie():
    race = raced(np.zeros(10_000), np.ones(10_000))
    assert race.limits(GAIN).lower[1] > 0
    # A truth that earned 100 once in 100 draws would do as well, and so many draws rule that out.
    fewest = math.log(ALPHA) / math.log(0.99)
    assert race.counts[1] <= 100 < fewest < race.counts[0] < 3 * fewest


def test_a_truth_that_rarely_earns_much_is_not_taken_to_earn_less():
    rng = np.random.default_rng(0)
    races = [raced(100.0 * (rng.random(4_000) < 0.01), np.ones(4_000)) for _ in range(100)]
    assert sum(race.counts[0] > 50 for race in races) > 40  # in 60%, the first 50 draws show a sure gain
    assert sum(race.limits(GAIN).lower[1] > 0 for race in races) <= 5


def test_a_gain_that_is_small_beside_the_truths_spread_is_sampled_in_pairs():
    truths = np.random.default_rng(0).uniform(0, 99, 10_000)
    race = raced(truths, truths + 1)
    assert race.limits(GAIN).lower[1] > 0
    assert race.counts[0] == race.counts[1] < 2_000


def test_truths_that_were_played_for_other_agents_narrow_a_limit_that_needs_no_more():
    truths, lies, asked = np.zeros(100), np.full(100, 50.0), []
    played = Moments.of(np.zeros((5_000, 1, 2)))[0]
    alone, helped = raced(truths, lies), raced(truths, lies, lambda size: (asked.append(size), played)[1])
    assert (asked, alone.counts.tolist(), helped.counts.tolist()) == ([0], [50, 50], [5_000, 50])
    assert 0 < alone.limits(GAIN).lower[1] < helped.limits(GAIN).lower[1] < 50


def test_the_truth_gets_no_more_than_max_samples():
    assert raced(np.zeros(700), np.ones(700)).counts.max() <= 350
