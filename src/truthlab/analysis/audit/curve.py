"""One agent's units and payment at several bids, sampled, and every comparison that they give."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from truthlab.analysis import books, ranges, targets
from truthlab.analysis.audit.findings import Case, Finding
from truthlab.analysis.error_rates import UNUSED, Ends
from truthlab.analysis.plays import Lie, Plays, cost_of_lie, play_lies
from truthlab.analysis.properties import Property
from truthlab.analysis.rounding import snapped
from truthlab.analysis.sampling import Comparisons, most_samples
from truthlab.analysis.statistics import CLEAR, Means
from truthlab.analysis.targets import WithinTarget
from truthlab.analysis.violations import DROP, GAIN, scale
from truthlab.engines.cost import width
from truthlab.engines.runner import Realization, Runner
from truthlab.markets.arrays import Floats, Ints
from truthlab.markets.streams import Purpose
from truthlab.model.plays import Draws

GAINS, DROPS, UTILITY, WON, PAID = range(5)  # the kinds of comparison. The last three are of an arm alone.
TYPES = 24  # the most bids that also stand for types
FEW_DRAWS = 256  # on which every comparison is made. Past those, that would take longer than the plays.
STREAM = 2**32  # draws between the starts of two curves' streams


class Curve(Comparisons):
    """Arm 0 is the truth, and the others are `lies`. Its draws are stretch `number` of a purpose's stream.

    `subjects` are the properties on whose means it bears: over realizations, or over coins if `realization`
    is fixed. `alpha` gives the error rate for each of so many comparisons. A search needs none.
    """

    def __init__(
        self,
        runner: Runner,
        agent: int,
        lies: Iterable[Lie],
        subjects: Iterable[Property],
        alpha: Callable[[int], Ends] = lambda _: UNUSED,
        *,
        realization: Realization = None,
        any_type: bool = False,
        stream: tuple[Purpose, int] = (Purpose.PLAY, 0),
        kept: int = FEW_DRAWS,
    ) -> None:
        self.runner, self.scenario, self.agent = runner, runner.scenario, agent
        self.asked = list(lies)
        self.lies = list(
            dict.fromkeys([self.asked[-1].truth(float(self.scenario.types[agent])), *self.asked])
        )
        self.bids = np.array([lie.bid for lie in self.lies])
        self.subjects = {each.violation: each for each in subjects}
        self.realization, self.any_type, self.stream = realization, any_type, stream
        self.is_grid = stream == (Purpose.PLAY, 0)  # its lies were fixed before anything was played
        self.on_played: Callable[[Curve, Plays, Draws, int, list[Lie]], None] | None = None
        self.most, self.width = most_samples(self.scenario), width(self.scenario)
        self._deviation = self.lies[-1].deviation
        self.book = int(books.expects_on(self.scenario, realization, self._deviation))
        # The first draws of each arm, for comparisons that come to want them later.
        self._kept = np.empty((len(self.lies), kept, 2, len(Plays._fields)))
        self._known = np.zeros(len(self.lies), int)

        self.kind, base, other = self._comparisons()
        self.is_stated = (self.kind != GAINS) | (base == 0)
        self.scale = np.where(self.is_stated, 1.0, scale(self.scenario, self.bids[base]))
        self.is_row = (self.kind == GAINS) & (base == 0)
        # Half of the error rate goes to the gains that are shown.
        rows, others = (np.array(alpha(2 * own.sum()))[:, None] for own in (self.is_row, ~self.is_row))
        self._has_target, bounds = bool(self.scenario.has_target[agent]), self._ranges(base, other).T
        means = (
            WithinTarget(*self._target_ranges(bounds, base, other)) if self._has_target else Means(*bounds)
        )
        each_play = cost_of_lie(runner, agent, self._deviation)
        super().__init__(base, other, means, np.where(self.is_row, rows, others), each_play)

    @property
    def downside(self) -> Floats:
        """The most that each comparison could lose, as far as that is known."""
        return np.asarray(
            np.fmax(-self.low, np.maximum(abs(np.nan_to_num(self.moments.most, neginf=0)), 1e-100))
        )

    def of(self, subject: Property) -> Any:
        """Which comparisons could violate a property."""
        is_own = self.subjects.get(subject.violation) is subject
        return (
            (self.kind == (DROPS if subject.violation is DROP else GAINS))
            & (self.base != self.other)
            & is_own
        )

    def case(self, i: int) -> Case:
        subject, lie = self.subjects[DROP if self.kind[i] == DROPS else GAIN], self.lies[self.other[i]]
        return Case(
            subject,
            self.scenario,
            self.agent,
            float(self.bids[self.base[i]]),
            lie.bid,
            lie.deviation,
            self.realization,
        )

    def finding(self, i: int) -> Finding:
        moments, (lower, upper, _) = self.moments[i], vars(self.intervals(i)).values()
        figures = float(moments.mean), float(self.errors()[i]), int(moments.count), float(lower), float(upper)
        return Finding(
            self.case(i),
            *figures,
            truthful_utility=self._utility_at(int(self.base[i])) if self.kind[i] == GAINS else None,
        )

    def errors(self) -> Floats:
        is_constant = books.is_constant(self.scenario) and not self._deviation
        return self.moments.error(0.0 if is_constant else self.high - self.low)

    def alone(self, kind: int, arm: int = 0) -> int:
        """The comparison that is just an arm's `UTILITY` at its own bid, or what it has `WON` or `PAID`."""
        return int(np.flatnonzero((self.kind == kind) & (self.base == arm))[0])

    @property
    def truthful_utility(self) -> float:
        return float(self.moments.mean[self.alone(UTILITY)])

    def _utility_at(self, arm: int) -> float | None:
        """Of the type for which an arm is the truth, on average."""
        moments = self.moments[self.alone(UTILITY, arm)]
        return float(moments.mean) if moments.count and self.realization is None else None

    def first_draws(self, arm: int) -> list[Plays]:
        """Of the truth and of an arm, with rewards as they fell."""
        return [Plays(*self._kept[each, : self._known[[0, arm]].min(), 0].T) for each in (0, arm)]

    def draws(self, start: int, stop: int) -> Draws:
        purpose, number = self.stream
        return self.runner.draws(purpose, number * STREAM + start, number * STREAM + stop, self.realization)

    def play(self, arms: Ints, start: int, stop: int) -> Floats:
        played, new = np.empty((len(arms), stop - start, *self._kept.shape[2:])), self._known[arms] < stop
        if not new.all():
            played[~new] = self._kept[arms[~new], start:stop]
        if new.any():
            draws, lies = self.draws(start, stop), [self.lies[arm] for arm in arms]
            played[new] = play_lies(
                self.runner, draws, self.agent, [self.lies[i] for i in arms[new]]
            ).transpose(3, 2, 0, 1)
            if (end := min(stop, self._kept.shape[1])) > start:
                self._kept[arms[new], start:end], self._known[arms[new]] = played[new, : end - start], end
            if self.on_played and arms[0] == 0:
                self.on_played(self, Plays(*played[:, :, 0].T), draws, start, lies)
        return np.asarray(played[:, :, self.book].T)

    def measure(self, which: Ints, played: Floats, base: Ints, other: Ints) -> Floats:
        samples = np.empty((played.shape[1], len(which)))
        for kind in np.unique(self.kind[which]).tolist():
            own = self.kind[which] == kind
            first, second = Plays(*played[..., base[own]]), Plays(*played[..., other[own]])
            if kind in (GAINS, DROPS):
                samples[:, own] = (GAIN if kind == GAINS else DROP).size(self.scenario, first, second)
            else:
                utility = snapped(first.utility(self.scenario, first.bids), first.noise)
                samples[:, own] = {UTILITY: utility, WON: first.amount, PAID: first.payment}[kind]
        return self._as_parts(samples, self.kind[which], played, base, other) if self._has_target else samples

    def _as_parts(self, samples: Floats, kinds: Ints, played: Floats, base: Ints, other: Ints) -> Floats:
        """For a value maximiser, whose gains and utilities are functions of several means."""
        truth, lie = Plays(*played[..., base]), Plays(*played[..., other])
        is_gain = kinds == GAINS
        is_plain = ~np.isin(kinds, (GAINS, UTILITY)) | (is_gain & (base == other))
        own = truth.bids * lie.units, lie.as_lie(truth).profit(self.scenario, truth.bids)
        against = is_gain * truth.bids * truth.units, is_gain * truth.profit(self.scenario, truth.bids)
        found = targets.parts(*own, *against, noise=truth.noise + lie.noise)
        return np.where(is_plain[:, None], targets.parts(samples, 0.0), found)

    def rides_along(self, stop: int) -> Any:
        return (self.kind >= UTILITY) | self.is_row | (stop <= FEW_DRAWS)

    def _comparisons(self) -> tuple[Ints, Ints, Ints]:
        everyone = np.arange(len(self.lies))
        plain = everyone[[lie.deviation == self.lies[0].deviation for lie in self.lies]]
        types = plain[np.unique(np.linspace(0, len(plain) - 1, TYPES).astype(int))]
        base, other = np.repeat(types, len(plain)), np.tile(plain, len(types))
        elsewhere = (base > 0) & (base != other) & self.any_type & (GAIN in self.subjects)
        is_better = self.scenario.market.sign * (self.bids[base] - self.bids[other]) > 0
        ordered = np.unique(np.where(is_better, [base, other], [other, base])[:, base != other], axis=1)
        parts: list[Any] = [
            (GAINS, 0 * everyone, everyone),
            (GAINS, base[elsewhere], other[elsewhere]),
            (DROPS, *(ordered if DROP in self.subjects else ordered[:, :0])),
            (UTILITY, types, types),
            (WON, everyone, everyone),
            (PAID, everyone, everyone),
        ]
        kinds, bases, others = zip(*((np.full(len(b), kind), b, o) for kind, b, o in parts), strict=True)
        return np.concatenate(kinds), np.concatenate(bases), np.concatenate(others)

    def _ranges(self, base: Ints, other: Ints) -> Floats:
        scenario, agent, fixed = self.scenario, self.agent, self.realization
        bounds = np.zeros((len(base), 2))
        for deviation in dict.fromkeys(lie.deviation for lie in self.lies):
            is_own = np.array([lie.deviation == deviation for lie in self.lies])
            own = (self.kind == GAINS) & is_own[other] & (base != other)
            lies = Lie(self.bids[other[own]], deviation)
            bounds[own] = np.column_stack(GAIN.range(scenario, agent, self.bids[base[own]], lies, fixed))
        bounds[self.kind == DROPS] = DROP.range(scenario, agent, None, self.lies[0], fixed)
        bounds[self.kind == WON] = ranges.amount_range(scenario, agent, fixed)
        types = self.bids[base[self.kind == UTILITY]]
        units = ranges.units_range(scenario, agent, fixed, self._deviation)
        bounds[self.kind == UTILITY] = np.column_stack(ranges.utility_range(scenario, types, types, units))
        bounds[self.kind == PAID] = np.column_stack(ranges.payment_range(scenario, self.bids, units))
        return bounds

    def _target_ranges(self, bounds: Floats, base: Ints, other: Ints) -> Floats:
        scenario, types, deviation = self.scenario, self.bids[base], self._deviation
        units = ranges.units_range(scenario, self.agent, self.realization, deviation)
        worth, is_gain = np.multiply.outer(units, types), self.kind == GAINS
        slack = ranges.lie_range(scenario, types, self.bids[other], units, deviation)
        against = is_gain * np.array(ranges.utility_range(scenario, types, types, units))
        found = targets.ranges(worth, slack, is_gain * worth, against)
        is_plain = ~np.isin(self.kind, (GAINS, UTILITY)) | (is_gain & (base == other))
        return np.where(is_plain[:, None], targets.ranges(bounds, (0.0, 0.0)), found)


class Test(Curve):
    """One case, on fresh draws: those that had no part in choosing it."""

    __test__ = False  # to pytest

    def __init__(
        self, runner: Runner, case: Case, number: int, alpha: Ends, purpose: Purpose = Purpose.CONFIRM
    ) -> None:
        self.tested, self.number = case, number
        self.proof: Finding | None = None  # as it stood when it last showed a violation
        setting = case.scenario if case.subject.violation is DROP else case.as_stated().scenario
        stream, realization = (purpose, number), case.written_out().realization
        super().__init__(
            runner.of(setting), case.agent, case.lies, [case.subject], lambda _: alpha,
            realization=realization, stream=stream, kept=0,
        )  # fmt: skip
        base, other = map(self.lies.index, case.lies)
        kind = DROPS if case.subject.violation is DROP else GAINS
        self.own = np.flatnonzero((self.kind == kind) & (self.base == base) & (self.other == other))

    @property
    def count(self) -> int:
        return int(self.counts[self.own[0]])

    @property
    def score(self) -> float:
        return float(self.moments.score[self.own[0]])

    def is_in_reach(self) -> bool:
        """Whether the samples allowed could prove it, even if its gain is well above the estimate."""
        return bool(self.needed(self.own, hope=CLEAR)[0] <= self.most)

    def found(self) -> Finding:
        return replace(self.finding(int(self.own[0])), case=self.tested, test=self.number)
