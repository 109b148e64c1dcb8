import numpy as np
import pytest
from scipy import stats

from truthlab.analysis.statistics import Moments, interval
from truthlab.markets import streams

ALPHA = 0.05, 0.05


def gamma(key, shape):
    return streams.gamma(key, streams.gamma_proposal(key, 0), shape)


def test_the_generator_is_splitmix64():
    # The reference implementation's first outputs from the seed 1234567, less their top bit.
    expected = [x % 2**63 for x in (6457827717110365317, 3203168211198807973, 9817491932198370423)]
    assert [streams.child(1234567, i) for i in range(3)] == expected
    assert streams.children(1234567, 0, 3).tolist() == expected
    assert streams.uniforms(5, 2, 4).tolist() == [streams.uniform(5, 2), streams.uniform(5, 3)]


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (lambda i: streams.uniform(1, i), stats.uniform()),
        (lambda i: streams.normal(2, i), stats.norm()),
        (lambda i: gamma(streams.child(3, i), 0.4), stats.gamma(0.4)),
        (lambda i: gamma(streams.child(4, i), 7.5), stats.gamma(7.5)),
    ],
)
def test_draws_follow_their_laws(draw, law):
    assert stats.kstest([draw(i) for i in range(20_000)], law.cdf).pvalue > 0.001


def test_normal_draws_are_box_and_mullers():
    pairs = streams.children(2, 0, 5_000).tolist()
    radii, turns = np.array([streams.uniforms(pair, 0, 2) for pair in pairs]).T
    expected = np.sqrt(-2 * np.log(radii)) * np.cos(2 * np.pi * turns)
    np.testing.assert_allclose([streams.normal(2, i) for i in range(5_000)], expected, rtol=0, atol=5e-15)


@pytest.mark.parametrize("shape", [1.0, 1.5, 8.0, 3_000.0])
def test_a_gamma_proposal_is_clear_only_if_marsaglia_and_tsang_accept_it(shape):
    d, normals = shape - 1 / 3, np.linspace(-6, 6, 600)
    v = (1 + normals / np.sqrt(9 * d)) ** 3
    with np.errstate(invalid="ignore"):
        limits = np.where(v > 0, np.exp(normals**2 / 2 + d * (1 - v + np.log(v))), 0.0)
    for x, limit in zip(normals, limits, strict=True):
        assert np.isnan(streams.gamma_if_clear((x, limit + 1e-10), shape))
    middle = slice(250, 350)
    clear = [streams.gamma_if_clear((x, 0.9), shape) for x in normals[middle]]
    np.testing.assert_allclose(clear, d * v[middle], rtol=1e-14)


def test_moments_add_up_across_batches():
    samples = np.random.default_rng(0).normal(size=(100, 3))
    merged = Moments.of(samples[30:]).after(Moments.of(samples[:30]))
    np.testing.assert_allclose(merged.mean, samples.mean(axis=0))
    np.testing.assert_allclose(merged.stderr, stats.sem(samples))


def test_limits_hold_where_a_t_test_fails():
    # A mean of 0: win 0.005 nearly always, and lose 0.995 once in 200.
    samples = np.where(np.random.default_rng(0).random((100, 4000)) < 0.005, -0.995, 0.005)
    moments = Moments.of(samples)
    assert np.mean(moments.mean > 1.66 * moments.stderr) > 0.5
    limits = interval(moments, -1.0, 1.0, ALPHA)
    assert np.mean(limits.lower > 0) <= 0.05
    assert not limits.approximate.any()


def test_the_closed_form_never_claims_more_than_the_real_wealth():
    samples = np.random.default_rng(1).beta(2, 5, (300, 20))
    stakes = 0.9 / 2.5 ** np.arange(9)
    for column, limit in zip(samples.T, interval(Moments.of(samples), 0.0, 1.0, ALPHA).lower, strict=True):
        assert np.prod(1 + stakes[:, None] * (column / limit - 1), axis=1) @ [0.68, *[0.04] * 8] >= 20
        assert limit > column.mean() - 5 * stats.sem(column)


def test_an_upper_end_holds_where_most_samples_miss_a_rare_prize():
    for chance in (0.005, 0.015, 0.03, 0.1):
        prizes = np.random.default_rng(2).random((200, 4000)) < chance
        assert np.mean(interval(Moments.of(1.0 * prizes), 0.0, 1.0, ALPHA).upper < chance) <= 0.05


def test_a_sample_outside_the_range_makes_the_limits_approximate():
    moments = Moments.of(np.array([0.5, -3.0, 0.2]))
    assert interval(moments, -1.0, 1.0, ALPHA).approximate
    assert interval(moments, np.nan, np.nan, ALPHA).approximate
