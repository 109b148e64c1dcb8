"""`rewards.bootstrap`: the market as it would be estimated had its data file come out otherwise.

One success and one failure join each agent's record, so that one with no click in the file may yet have some.
"""

from typing import Any

import numpy as np

from truthlab.markets.arrays import Floats
from truthlab.markets.streams import Purpose, child, stream
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.data import recorded
from truthlab.scenarios.schema import Spec


def is_estimated(spec: Spec) -> bool:
    """Whether some rates are only estimates, from a file."""
    return bool(spec.rewards.file and (spec.rewards.resample or spec.rewards.is_report))


def of_rewards(spec: Spec, rows: list[Floats], whole_rounds: bool) -> list[Floats]:
    """Each agent's single rewards, drawn with replacement."""
    if not spec.rewards.bootstrap:
        return rows
    rng = _generator(spec)
    if whole_rounds:
        rounds = rng.integers(len(rows[0]), size=len(rows[0]))
        return [row[rounds] for row in rows]
    extremes = min(row.min() for row in rows), max(row.max() for row in rows)
    return [rng.choice(np.append(row, extremes), len(row)) for row in rows]


def of_report(spec: Spec, catalogue: Catalogue) -> Spec:
    """With each rate that a report of totals supplied drawn from its posterior."""
    if not (spec.rewards.bootstrap and spec.rewards.is_report):
        return spec
    found, rng, law = recorded.reading(spec, catalogue), _generator(spec), spec.rewards.distribution

    def drawn(mean: float, count: float) -> Any:
        if law.name == "bernoulli":
            return rng.beta(mean * count + 1, (1 - mean) * count + 1)
        if law.name == "normal":
            return rng.normal(mean, (law.sd or 0.0) / count**0.5)
        if law.name == "poisson":
            return rng.gamma(mean * count + 1, 1 / count)
        return rng.gamma(count, mean / count)

    agents = (
        agent.but(rate=float(drawn(found.means[name], found.counts[name])))
        if agent.rate == found.means.get(name)
        else agent
        for agent, name in zip(spec.agents, recorded.names_of(spec), strict=True)
    )
    return spec.but(agents=tuple(agents))


def _generator(spec: Spec) -> np.random.Generator:
    return np.random.default_rng(child(stream(spec.seed, Purpose.PROBE), -(spec.rewards.bootstrap or 0)))
