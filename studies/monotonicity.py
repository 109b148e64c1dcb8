"""Are Thompson sampling and KL-UCB monotone? Run `python -m studies.monotonicity`."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

import truthlab
from studies.methods import counts, posteriors, rational, stacks
from studies.methods.markets import Data, ads
from studies.methods.page import Row, listed, publish
from truthlab.report.plots.style import BLUE, GREY, VERMILION


class Counterexample(NamedTuple):
    """On the round clock, the higher of agent 0's two `bids` wins fewer clicks on average."""

    rule: str
    rounds: int
    bids: tuple[float, float]
    rivals: tuple[float, ...]
    rates: tuple[float, ...]

    def clicks(self, bid: float) -> float:
        rule = counts.index_rule(counts.estimates(self.rule, self.rounds), (bid, *self.rivals))
        return float(counts.expected(rule, counts.at_rates([self.rates], self.rounds)).clicks[0, -1])

    def fall_in_fractions(self) -> float:
        low, high = (
            rational.expected_clicks(self.rule, (bid, *self.rivals), self.rates, self.rounds)
            for bid in self.bids
        )
        return float(low - high)

    def fall_in_audit(self) -> float:
        market = ads((self.bids[0], *self.rivals), self.rates, self.rounds, {"allocation": self.rule})
        return float(audit(market, method="exact", bids=list(self.bids))["stochastic_monotone"]["gain"])


# Found by searches like that of `index_searches`, and fixed here so that they can be cited.
COUNTEREXAMPLES = (
    Counterexample("kl_ucb", 10, (0.909, 0.911), (0.78, 0.81), (0.1, 0.9, 0.7)),
    Counterexample("kl_ucb", 10, (0.968, 0.969), (0.86, 0.83, 0.48), (0.1, 0.7, 0.9, 0.7)),
    Counterexample("ucb1", 22, (0.59899, 0.599), (0.63, 0.82), (0.5, 0.5, 0.5)),
    Counterexample("ucb1", 30, (0.43625, 0.43626), (0.48, 0.37, 0.67), (0.5, 0.5, 0.9, 0.1)),
)
# By round: the rival is clicked for 200 rounds, and then agent 0 for 100.
SWITCH = ("0" * 200 + "1" * 100, "1" * 200 + "0" * 100)
SWITCH_BIDS, SWITCH_RIVAL = (0.5, 0.55), 0.5
RATES = (0.1, 0.5, 0.9)


def audit(market: Data, **options: object) -> Data:
    scenario = market | {"audit": {"agents": ["a"], "types": "stated", "search": 0, **options}}
    return dict(truthlab.audit(scenario, workers=1).to_dict()["verdicts"])


def counterexamples() -> Iterator[Row]:
    for case in COUNTEREXAMPLES:
        low, high = map(case.clicks, case.bids)
        falls = low - high, case.fall_in_fractions(), case.fall_in_audit()
        if min(falls) <= 0 or not math.isclose(min(falls), max(falls), rel_tol=1e-8):
            raise ArithmeticError(f"{case} is not confirmed: {falls}")
        yield {
            "Rule": f"`{case.rule}`",
            "Rounds": case.rounds,
            "Rivals' bids": listed(case.rivals),
            "Rates, a's first": listed(case.rates),
            "a's bid": "{} → {}".format(*case.bids),
            "Expected clicks": f"{low:.6f} → {high:.6f}",
            "Fall, by all three routes": f"{low - high:.9f}",
        }


def on_switch(bid: float) -> counts.Expected:
    return counts.expected(counts.thompson((bid, SWITCH_RIVAL), len(SWITCH[0])), counts.from_rows(SWITCH))


def clicks_on_switch(bid: float) -> float:
    return float(on_switch(bid).clicks[0, -1])


def switch() -> Iterator[Row]:
    low, high = map(clicks_on_switch, SWITCH_BIDS)
    market = ads((SWITCH_BIDS[0], SWITCH_RIVAL), (0.5, 0.5), len(SWITCH[0]), {"allocation": "thompson"})
    market |= {"rewards": {"rows": list(SWITCH)}, "realizations": 20_000}
    verdict = audit(market, bids=list(SWITCH_BIDS), confidence=0.999)["ex_post_monotone"]
    found = verdict["finding"]
    if verdict["status"] != "violated" or not found["lower"] < low - high < found["upper"]:
        raise ArithmeticError(f"a fall of {low - high} is not confirmed: {found}")
    yield {
        "Rival's bid": SWITCH_RIVAL,
        "a's bid": "{} → {}".format(*SWITCH_BIDS),
        "Expected rounds": " → ".join(f"{on_switch(bid).shown[0, -1]:.3f}" for bid in SWITCH_BIDS),
        "Expected clicks": f"{low:.3f} → {high:.3f}",
        "Fall, by quadrature": f"{low - high:.3f}",
        "Fall, in truthlab's audit": f"{verdict['gain']:.2f}",
        "Its 99.9% limits": f"{found['lower']:.2f} to {found['upper']:.2f}",
        "Fresh draws of the coins": f"{found['samples']:,}",
    }


def small_markets() -> Iterator[Row]:
    for rule, clock, agents in product(("ucb1", "kl_ucb"), ("horizon", "round"), (2, 3, 4)):
        mechanism, rounds = {"allocation": {"name": rule, "clock": clock}}, agents + 5
        market = ads((0.9, 0.7, 0.5, 0.6)[:agents], [0.5] * agents, rounds, mechanism)
        by_round, by_pull = (
            audit(market | {"rewards": {"indexing": indexing}}, method="exact", bids="all")
            for indexing in ("round", "pull")
        )
        yield {
            "Rule": f"`{rule}`",
            "Clock": clock,
            "Agents": agents,
            "Rounds": rounds,
            "By round": by_round["ex_post_monotone"]["status"],
            "By pull": by_pull["ex_post_monotone"]["status"],
            "On average": by_pull["stochastic_monotone"]["status"],
        }


def index_searches() -> Iterator[Row]:
    for (rule, rounds), agents in product((("ucb1", 36), ("kl_ucb", 20)), (2, 3, 4)):
        estimates, tries = counts.estimates(rule, rounds), 40_000
        drops = stacks.drops(estimates, agents, tries, steps=10_000)
        falling = [drop for drop in drops[:20] if falls_on_average(estimates, drop)]
        yield {
            "Rule": f"`{rule}`",
            "Agents": agents,
            "Most rounds": rounds,
            "Random tables": f"{tries:,}",
            "Shortest fall by pull": f"{drops[0].rounds} rounds" if drops else "none found",
            "Of the shortest, also falling on average": f"{len(falling)} of {len(drops[:20])}",
        }


def falls_on_average(estimates: counts.Floats, drop: stacks.Drop) -> bool:
    laws = counts.at_rates(list(product(RATES, repeat=1 + len(drop.rivals))), drop.rounds)
    low, high = (
        counts.expected(counts.index_rule(estimates, (drop.tie * (1 + step), *drop.rivals)), laws).clicks
        for step in (-stacks.STEP, stacks.STEP)
    )
    return bool((low - high).max() > counts.ROUNDING)


def thompson_averages() -> Iterator[Row]:
    bids = np.geomspace(0.2, 1, 13)
    profiles = {2: [(0.5,)], 3: [(0.5, 0.5), (0.4, 0.6), (0.3, 0.9)], 4: [(0.5, 0.5, 0.5), (0.3, 0.5, 0.8)]}
    sizes = (2, 24, RATES), (3, 18, RATES), (4, 10, RATES), (3, 48, (0.0, 1.0))
    for agents, rounds, rates in sizes:
        grid = np.array(list(product(rates, repeat=agents)))
        least = min(posteriors.over_bids(bids, rivals, grid, rounds) for rivals in profiles[agents])
        yield {
            "Agents": agents,
            "Most rounds": rounds,
            "Each rate": listed(rates),
            "Rivals' bids": "; ".join(map(listed, profiles[agents])),
            "Least slope": f"{least:.3f}",
        }


def thompson_stacks() -> Iterator[Row]:
    for agents, rounds, starts in (2, 24, 2), (3, 20, 8), (4, 12, 3):
        descents = [posteriors.over_stacks(agents, rounds, seed) for seed in range(starts)]
        yield {
            "Agents": agents,
            "Rounds": rounds,
            "Starts": starts,
            "Tables played": f"{sum(each.tables for each in descents):,}",
            "With a fall in clicks": sum(each.falls for each in descents),
            "Least slope": f"{min(each.slope for each in descents):.3f}",
        }


def figure() -> Figure:
    kl, _, ucb, _ = COUNTEREXAMPLES
    panels = (
        ("kl_ucb, round clock, 3 agents:\nmean over rewards", kl.clicks, kl.bids, (0.906, 0.9125), 120),
        ("ucb1, round clock, 3 agents:\nmean over rewards", ucb.clicks, ucb.bids, (0.5989, 0.5991), 120),
        (
            "thompson, 2 agents, by round:\nmean over coins",
            clicks_on_switch,
            SWITCH_BIDS,
            (0.46, 0.62),
            17,
        ),
    )
    drawing = Figure(figsize=(10.5, 5.8), layout="constrained")
    for (title, clicks, marked, zoom, points), column in zip(panels, drawing.subplots(2, 3).T, strict=True):
        close = np.union1d(np.linspace(*zoom, points), marked)
        heights = {bid: clicks(bid) for bid in np.union1d(close, np.linspace(0.2, 1, points))}
        for axes, bids in zip(column, (list(heights), close), strict=True):
            axes.plot(bids, [heights[bid] for bid in bids], color=BLUE)
            axes.locator_params(nbins=5)
            axes.ticklabel_format(useOffset=False)
        whole, enlarged = column
        whole.axvspan(*zoom, facecolor="0.9", edgecolor=GREY, linestyle=":")
        whole.set_title(title, fontsize=11)
        enlarged.plot(marked, [heights[bid] for bid in marked], "o", color=VERMILION, markeredgecolor="black")
        enlarged.set_title("The dotted strip, enlarged", fontsize=10)
    drawing.supxlabel("a's bid (dots: the two bids in the tables)", fontsize=11)
    drawing.supylabel("a's expected clicks", fontsize=11)
    return drawing


TABLES = counterexamples, switch, small_markets, index_searches, thompson_averages, thompson_stacks

if __name__ == "__main__":
    publish("monotonicity", figure(), **{table.__name__: table() for table in TABLES})
