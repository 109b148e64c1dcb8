"""All that an audit has measured so far, by property and by family of lies."""

from collections.abc import Callable
from functools import partial

import numpy as np

from truthlab.analysis import error_rates, properties
from truthlab.analysis.audit.curve import FEW_DRAWS, Curve
from truthlab.analysis.audit.findings import Finding
from truthlab.analysis.audit.question import LEAST_DRAWS, Family, Question
from truthlab.analysis.plays import Lie
from truthlab.analysis.properties import BIDS, EX_POST_IC, Property
from truthlab.analysis.violations import GAIN, LOSS
from truthlab.engines.runner import Realization, Runner
from truthlab.markets.streams import Purpose
from truthlab.scenarios.scenario import Scenario

FIXED = "the scenario fixes one realization"
KEPT_PLAYS = 2_000_000  # over all grids


class Evidence:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner = runner.of(runner.scenario.as_one_auction())
        self.scenario = scenario = runner.scenario
        self.asked = [properties.named(name) for name in scenario.properties]
        self.not_applicable = {each: reason for each in self.asked if (reason := self._why_not(each))}
        subjects = sorted(
            self._subjects(), key=lambda each: (not each.on_average, each.violation is not GAIN)
        )
        self.families = {
            kind: Family(kind, scenario) for kind in dict.fromkeys(each.family for each in subjects)
        }
        self.questions = {each: Question(each, scenario, self.families[each.family]) for each in subjects}
        self.follow_ups, self._runners = 0, {scenario: runner}

    def proof(self, name: str, stated: bool | None = None) -> Finding | None:
        """The violation of a property to report, if there is one beyond doubt."""
        found = self.violation(properties.named(name), stated)
        return found if found and not found.doubt else None

    def violation(self, subject: Property, stated: bool | None = None) -> Finding | None:
        found = filter(None, (each.violation(stated) for each in self.bearing_on(subject)))
        # What fails on average fails on some realization, but one that was pinned down says more.
        return max(found, key=lambda each: (*each.rank[:3], each.gain * subject.on_average), default=None)

    def bearing_on(self, subject: Property) -> list[Question]:
        """Its own question, and that of any property which it includes."""
        return [
            each
            for key, each in self.questions.items()
            if key is subject or key.name == self._included(subject)
        ][::-1]

    def failed(self, stated: bool | None = None) -> str | None:
        """A property of `audit.stop_at` that is known to fail."""
        for name in self.scenario.spec.audit.stop_at or ():
            subject, is_strict = properties.named(name), self.scenario.spec.audit.tolerance is None
            beyond = (each.within_tolerance() is False for each in self.bearing_on(subject))
            if self.proof(name, stated) and (is_strict or not subject.on_average or any(beyond)):
                return str(name)
        return None

    def runner_of(self, setting: Scenario) -> Runner:
        if setting not in self._runners:
            self._runners[setting] = self.runner.of(setting)
        return self._runners[setting]

    def add_grid(self, family: Family, setting: Scenario, agent: int, lies: list[Lie]) -> Curve:
        grids = sum(len(each.settings) for each in self.families.values())
        kept = np.clip(
            KEPT_PLAYS // (grids * len(lies)), LEAST_DRAWS, max(self.scenario.realizations, FEW_DRAWS)
        )
        alpha = partial(error_rates.of_grid, self.scenario, grids)
        return self._add(family, setting, agent, lies, alpha, self.scenario.table, number=0, kept=int(kept))

    def follow_up(
        self, family: Family, setting: Scenario, agent: int, lies: list[Lie], table: Realization = None
    ) -> None:
        """Measure what a search found on draws of its own: on average, or over the coins on one `table`."""
        alpha = partial(error_rates.of_follow_up, self.scenario, self.follow_ups)
        self.follow_ups += 1
        realization = self.scenario.table if table is None else table
        self._add(family, setting, agent, lies, alpha, realization, number=self.follow_ups, kept=FEW_DRAWS)

    def _add(
        self,
        family: Family,
        setting: Scenario,
        agent: int,
        lies: list[Lie],
        alpha: Callable[[int], error_rates.Ends],
        realization: Realization,
        number: int,
        kept: int,
    ) -> Curve:
        own = (each for each in self.questions if each.family is family.kind and each.violation is not LOSS)
        curve = Curve(
            self.runner_of(setting),
            agent,
            lies,
            [each for each in own if each.on_average == (realization is None)],
            alpha,
            realization=realization,
            any_type=family.kind is BIDS and self.scenario.audits_any_type and setting is self.scenario,
            stream=(Purpose.PLAY, number),
            kept=kept,
        )
        family.curves.append(curve)
        return curve

    def _why_not(self, subject: Property) -> str | None:
        if subject.on_average and self.scenario.table is not None:
            return FIXED
        audited = self.scenario.deviators
        if subject.violation is LOSS and self.scenario.has_target[audited].all():
            return "a value maximiser's utility is never below 0"
        if subject.family.liars(self.scenario):
            return None
        # That of an agent with an owner or a budget says the most.
        agents = self.scenario.spec.agents
        return subject.family.why_not(
            self.scenario, max(audited, key=lambda i: bool(agents[i].owner or agents[i].budget))
        )

    def _included(self, subject: Property) -> str | None:
        """A target that is kept on average may be broken on each realization where the lie wins more."""
        has_target = self.scenario.has_target[self.scenario.deviators].any()
        return None if has_target and subject is EX_POST_IC else subject.includes

    def _subjects(self) -> list[Property]:
        """Those asked for, and those without which they cannot be judged."""
        scenario, own = self.scenario, [each for each in self.asked if each not in self.not_applicable]
        tosses = any(map(scenario.tosses_coins, scenario.deviators))
        is_sampled = scenario.samples_tables or (tosses and scenario.table is None)
        needed = (self._included(each) for each in own if is_sampled and (tosses or each.on_average))
        return [*dict.fromkeys([*own, *map(properties.named, filter(None, needed))])]
