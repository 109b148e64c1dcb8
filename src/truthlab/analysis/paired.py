"""Paired differences between whole profiles of strategies, for `compare`, `game` and `regret`."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from truthlab.analysis import books, error_rates, ranges, steps, targets
from truthlab.analysis.audit.assumptions import Assumptions
from truthlab.analysis.audit.findings import TIE, Case, Finding
from truthlab.analysis.profiles import PAID, UTILITY, earn, replications
from truthlab.analysis.properties import STOCHASTIC_IC
from truthlab.analysis.rounding import snapped
from truthlab.analysis.sampling import Comparisons, estimate, most_samples
from truthlab.analysis.statistics import CLEAR, Means, number, reported
from truthlab.analysis.totals import TOTALS
from truthlab.engines.cost import SECOND, cost
from truthlab.engines.reference import bids_of
from truthlab.engines.runner import Runner
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import Purpose
from truthlab.progress import track

UNKNOWN = (np.nan, np.nan)
PATIENCE = 15 * SECOND  # on one clear gain, unless `audit.max_samples` says otherwise


class Pair(NamedTuple):
    """A figure of one arm, less that of any `base`. The figure is one of `TOTALS`, or a member's utility."""

    field: int | str  # the number after the last member's stands for their sum
    other: int
    base: int | None = None
    span: Any = UNKNOWN  # bounds on a sample


class Payoffs(Comparisons):
    """Each arm is a runner. `seats` gives an arm's members, and then any aliases of the first."""

    room = 20_000_000

    def __init__(
        self, arms: Sequence[Runner], pairs: dict[Any, Pair], seats: Callable[[int], list[int]], members: int
    ) -> None:
        self.arms, self.seats, self.members = arms, seats, members
        self.index = {key: i for i, key in enumerate(pairs)}
        fields, others, bases, spans = zip(*pairs.values(), strict=True)
        self.fields = np.array(
            [members + 1 + TOTALS.index(each) if isinstance(each, str) else each for each in fields]
        )
        self.is_difference = np.array([base is not None for base in bases])
        used = [arms[arm] for arm in sorted({*others, *bases} - {None})]
        scenario = used[-1].scenario
        self.goal = max(map(replications, used))
        self.is_certain = all(each.scenario.is_certain() for each in used)
        self._reach = max(books.reach(each.scenario)[2] for each in used)
        each_play = max(cost(each.scenario) for each in used) * (scenario.spec.auctions or 1)
        base = np.array([other if base is None else base for base, other in zip(bases, others, strict=True)])
        alpha = error_rates.evenly(scenario, len(pairs))
        bounds = np.array(spans, dtype=float).T
        super().__init__(
            base, np.array(others), self._means(bounds, base, np.array(others)), alpha, each_play
        )
        patience = (
            most_samples(scenario)
            if scenario.spec.audit.max_samples
            else max(32 * self.goal, PATIENCE // each_play)
        )
        self.most = self.goal if self.is_certain else min(most_samples(scenario), patience)
        self.shares_draws = True  # whether a figure gets the further draws that its arms do

    def _means(self, bounds: Floats, base: Ints, other: Ints) -> Means:
        """The sum of one member's utility is that member's. Several targets have no sum."""
        scenario, seats = self.arms[0].scenario, self.seats(0)[: self.members]
        flags = [*scenario.has_target[seats], self.members == 1 and scenario.has_target[seats[0]]]
        self._has_target = np.append(flags, np.zeros(len(TOTALS), bool))[self.fields] > 0
        if not self._has_target.any():
            return Means(*bounds)
        found = targets.ranges(bounds, (0.0, 0.0))
        for i in np.flatnonzero(self._has_target).tolist():
            agent = seats[self.fields[i] % self.members]
            own, against = (target_spans(self.arms[arm[i]], agent) for arm in (other, base))
            is_same = not np.any(bounds[:, i])
            found[:, i] = targets.ranges(*own, *against * self.is_difference[i])[:, 0] * (not is_same)
        self._is_same: Any = ~bounds.any(axis=0)
        return targets.WithinTarget(*found)

    def begin(self) -> None:
        """The least that makes a result, which no time limit cuts short."""
        affordable = SECOND // (self.cost * len(self.arms))
        self.extend(np.arange(len(self.base)), min(self.goal, max(2, affordable)))

    def sample(self, gains: Callable[[], Iterable[Hashable]]) -> None:
        """The usual draws of everything, and then more of those `gains` that are clear but not yet shown."""

        def undecided(_: Any) -> Any:
            own = np.isin(np.arange(len(self.base)), [self.index[key] for key in gains()])
            own &= np.isfinite(self.low + self.high) & (self.moments.score > CLEAR)
            own[own] = (self.intervals(own).lower <= 0) & (self.needed(own) <= self.most)
            return own

        self.begin()
        with steps.current().limited():
            self.extend(np.arange(len(self.base)), self.goal)
            estimate([self], undecided)

    def count(self, key: Hashable) -> int:
        return int(self.counts[self.index[key]])

    def tie(self, key: Hashable) -> str | None:
        """The doubt about a gain that further draws would neither prove nor clear."""
        is_tied = not self.is_certain and self.means.rest_on_a_tie()[self.index[key]]
        return f"{TIE.reason}. {TIE.cure}" if is_tied else None

    def figure(self, key: Hashable) -> dict[str, Any]:
        """Its mean, with a confidence sequence if its samples have bounds, or else Student's interval."""
        i = self.index[key]
        moments, is_bounded = self.moments[i], bool(np.isfinite(self.low[i] + self.high[i]))
        stderr = moments.error(min(self._reach, self.high[i] - self.low[i]) if is_bounded else self._reach)
        margin = 0.0 if self.is_certain else stdtrit(moments.count - 1, 1 - self.alpha[0, i]) * stderr
        lower, upper, approximate = moments.mean - margin, moments.mean + margin, not self.is_certain
        if is_bounded and not self.is_certain:
            lower, upper, approximate = vars(self.intervals(i)).values()
        ends = {"lower": number(lower), "upper": number(upper), "approximate": bool(approximate)}
        return reported(moments.mean, stderr) | ends

    def play(self, arms: Ints, start: int, stop: int) -> Floats:
        """The fields: the members' utilities, their sum, `TOTALS`, their payments, the numerical error."""
        played = []
        with steps.current().step(len(arms) * (stop - start) * self.cost):
            for arm in track(arms.tolist(), "Playing profiles", len(arms)):
                found = earn(self.arms[arm], self.seats(arm), stop, start=start)
                utility = by_member(found.agents[..., UTILITY], self.members)
                paid = by_member(found.agents[..., PAID], self.members)
                played.append(
                    [
                        *utility.T,
                        utility.sum(axis=1),
                        *found.totals.T,
                        *paid.T,
                        np.full(stop - start, found.noise),
                    ]
                )
        return np.moveaxis(np.array(played), 0, -1)

    def measure(self, which: Ints, played: Floats, base: Ints, other: Ints) -> Floats:
        fields = self.fields[which]
        differences = played[fields, :, other] - np.where(
            self.is_difference[which, None], played[fields, :, base], 0.0
        )
        samples = snapped(differences.T, noise := 2 * played[-1].max())
        if not self._has_target.any():
            return samples
        paid, is_difference = (
            self.members + 1 + len(TOTALS) + fields % self.members,
            self.is_difference[which],
        )
        slack, against = played[fields, :, other].T, is_difference * played[fields, :, base].T
        worth = slack + played[paid, :, other].T, against + is_difference * played[paid, :, base].T
        has_parts = self._has_target[which] & ~self._is_same[which]
        return np.where(
            has_parts[:, None],
            targets.parts(worth[0], slack, worth[1], against, noise),
            targets.parts(samples, 0.0),
        )

    def rides_along(self, stop: int) -> Any:
        return self.shares_draws


def by_member(by_seat: Floats, members: int) -> Floats:
    """Credit the first member with what its aliases get."""
    folded = by_seat[:, :members].copy()
    folded[:, :1] += by_seat[:, members:].sum(axis=1, keepdims=True)
    return folded


def only_bid(runner: Runner, agent: int) -> float | None:
    scenario = runner.scenario
    strategy = scenario.strategies[agent]
    if strategy.tosses_coins or not strategy.is_plain or agent in scenario.redrawn:
        return None
    return number(runner.stated(runner.draws(Purpose.PLAY, 0, 1), runner.own_bids(1), agent)[0])


def doubt_of(honest: Runner, agent: int, bid: float | None, gain: dict[str, Any]) -> str | None:
    """Why a `gain` that seems to be shown is not, with the cure. The checks are those of an audit."""
    scenario, assumptions = honest.scenario, Assumptions(honest)
    if not (scenario.is_plain() and (gain["lower"] or 0) > 0) or scenario.is_certain():
        return None
    truth = float(scenario.types[agent])
    case = Case(STOCHASTIC_IC, scenario, agent, truth, truth if bid is None else bid, None, scenario.table)
    doubt = assumptions.of_prices(case) or (
        bid is not None and assumptions.checked(Finding(case, gain["mean"])).doubt
    )
    return f"{doubt.reason}. {doubt.cure}" if doubt else None


def gain_span(runner: Runner, agent: int) -> Floats:
    """Bounds on the agent's utility in this profile, less its truthful utility in any other."""
    scenario, strategy = runner.scenario, runner.scenario.strategies[agent]
    if not scenario.is_plain():
        return np.array(UNKNOWN)  # averages over auctions are close to normal, and few
    # A random strategy could bid anything, and the extremes lie at the ends of the range.
    bids = np.array([scenario.market.lo, scenario.market.hi])
    if not strategy.tosses_coins:
        bids = bids_of(scenario, agent, strategy, runner.draws(Purpose.PLAY, 0, 1).coins)
    # A single play is booked as it fell, which a realization's key stands for.
    fixed = 0 if scenario.table is None and scenario.realizations == 1 else scenario.table
    plain = scenario.vary_audit(keep_strategy=False) if scenario.tells_strategy else scenario
    low, high = ranges.gain_range(plain, agent, scenario.types[agent], bids, fixed)
    return np.array([np.min(low), np.max(high)])


def target_spans(runner: Runner, agent: int) -> Floats:
    """Bounds on a value maximiser's worth and slack in this profile, whatever it bids."""
    scenario, value = runner.scenario, runner.scenario.types[agent]
    if scenario.spec.auctions:
        return np.array([UNKNOWN, UNKNOWN])
    units = ranges.units_range(
        scenario, agent, 0 if scenario.table is None and scenario.realizations == 1 else scenario.table
    )
    return np.array(
        [np.multiply(units, value), ranges.utility_range(scenario, value, value, units, any_bid=True)]
    )


def between(first: Floats, second: Floats) -> tuple[float, float]:
    """Bounds on one utility less another, from their `gain_span`s."""
    return float(first[0] - second[1]), float(first[1] - second[0])
