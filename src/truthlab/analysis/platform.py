"""What a platform would ask of a market in which agents can be absent."""

from typing import Any

import numpy as np

from truthlab.analysis.statistics import Moments, number, reported
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose
from truthlab.model.plays import NOBODY, Outcomes


def platform(runner: Runner, plays: int, payments: list[dict[str, Any]]) -> dict[str, Any]:
    """The share of rounds left empty, and for each budget what was spent and when it ran out."""
    scenario, terms = runner.scenario, runner.scenario.terms
    budgeted = np.flatnonzero(np.isfinite(terms.budgets)).tolist()
    empty, ends = reported(np.nan, np.nan), np.full((1, len(budgeted)), np.nan)

    def mean(samples: Floats) -> dict[str, Any]:
        if not len(samples):
            return reported(np.nan, np.nan)
        moments = Moments.of(samples)
        return reported(moments.mean, moments.error(0.0 if scenario.is_certain() else np.nan))

    # Strategies that learn or foresee have no play of their own to follow round by round.
    followed = (
        not terms.all_present
        and not any(each.learns or each.privileges for each in scenario.strategies)
        and not scenario.redrawn
    )
    if followed:
        shares, rounds = [], []
        for batch in runner.batches(
            plays, 1 + terms.rounds * (len(terms.slots) + terms.agents) // terms.agents
        ):
            draws = runner.draws(Purpose.PLAY, batch.start, batch.stop)
            bids = runner.own_bids(draws.size)
            out = runner.play(draws, bids, runner.request()._replace(log=True))
            shares.append((out.winners[..., 0] == NOBODY).mean(axis=1))
            first = (np.nan_to_num(runner.stated(draws, bids, i), nan=scenario.types[i]) for i in budgeted)
            rounds.append(
                np.reshape(
                    [
                        _ran_out(out, i, terms.budgets[i] - bid)
                        for i, bid in zip(budgeted, first, strict=True)
                    ],
                    (-1, draws.size),
                ).T
            )
        empty, ends = mean(np.concatenate(shares)), np.concatenate(rounds)
    return {
        "empty_rounds": empty,
        "budgets": [
            {
                "agent": scenario.names[agent],
                "budget": number(terms.budgets[agent]),
                "spent": payments[agent],
                "ran_out": number(np.isfinite(own).mean()) if followed else None,
                "ran_out_in": mean(own[np.isfinite(own)]),
            }
            for agent, own in zip(budgeted, ends.T, strict=True)
        ],
    }


def _ran_out(out: Outcomes, agent: int, most: Floats) -> Floats:
    """In each play, the round by whose end the agent had spent more than `most`, or infinity."""
    reward, price, _, fee = np.moveaxis(out.awards, -1, 0)
    past = ((price * reward + fee) * (out.winners == agent)).sum(axis=2).cumsum(axis=1) > most[:, None]
    return np.where(most < 0, 0, np.where(past.any(axis=1), past.argmax(axis=1) + 1, np.inf))
