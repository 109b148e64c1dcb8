# /// script
# requires-python = "==3.12.*"
# dependencies = ["reinforced-lib==2.0.4", "jax==0.8.0"]
# ///
"""reinforced-lib's UCB and Thompson agents under jit(vmap(lax.scan)), each at its best batch size."""

import jax
import jax.numpy as jnp
from reinforced_lib.agents.mab import UCB, ThompsonSampling
from workload import RATES, ROUNDS, rate, report

ARMS = len(RATES)


def batch_player(agent, choose, learn):
    def one_round(state, key):
        choosing, drawing = jax.random.split(key)
        arm = choose(state, choosing)
        reward = jax.random.bernoulli(drawing, jnp.array(RATES)[arm]).astype(float)
        return learn(state, key, arm, reward), None

    def play(key):
        return jax.lax.scan(one_round, agent.init(key), jax.random.split(key, ROUNDS))[0]

    return jax.jit(jax.vmap(play))


def best_rate(player, batches):
    rates = {}
    for batch in batches:
        keys = jax.random.split(jax.random.PRNGKey(0), batch)
        compiled = player.lower(keys).compile()
        rates[batch] = rate(lambda run=compiled, keys=keys: jax.block_until_ready(run(keys)), batch)
    best = max(rates, key=rates.get)
    return rates[best], f"batch {best} of {', '.join(map(str, batches))}"


ucb, thompson = UCB(ARMS, c=2**0.5), ThompsonSampling(ARMS)
ucb_player = batch_player(ucb, ucb.sample, ucb.update)
thompson_player = batch_player(
    thompson,
    lambda state, key: thompson.sample(state, key, jnp.ones(ARMS)),
    lambda state, key, arm, reward: thompson.update(state, key, arm, reward, 1 - reward, 0.0),
)
report(
    ucb1=best_rate(ucb_player, (1, 10, 30, 100, 300, 1000, 3000, 10_000)),
    thompson=best_rate(thompson_player, (1, 10, 100, 300, 1000)),
)
