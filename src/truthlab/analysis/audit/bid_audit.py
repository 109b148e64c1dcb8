"""Gathers every agent's survey on every profile, and follows the leads to a proof or to nothing."""

from collections.abc import Iterator

from truthlab.analysis.audit import bids as bid_choice
from truthlab.analysis.audit import methods, search
from truthlab.analysis.audit.confirm import confirm
from truthlab.analysis.audit.evidence import (
    EX_POST,
    MONOTONE,
    ON_AVERAGE,
    Case,
    Evidence,
    Findings,
    strongest,
)
from truthlab.analysis.audit.shrink import tidy
from truthlab.analysis.audit.truths import Truths, can_be_shared
from truthlab.engines import pieces
from truthlab.engines.runner import Runner
from truthlab.markets.streams import Purpose, generator
from truthlab.progress import track
from truthlab.scenarios.scenario import Scenario


class BidAudit:
    def __init__(self, runner: Runner) -> None:
        scenario = runner.scenario
        self.runner, self.scenario = runner, scenario
        self.coins = any(scenario.tosses_coins(agent) for agent in scenario.deviators)
        self.exhaustive = all(methods.is_exhaustive(scenario, agent) for agent in scenario.deviators)
        self.sampled = scenario.table is None and scenario.spec.audit.method == "sample"
        seats = ((profile, agent) for profile in profiles(scenario) for agent in scenario.deviators)
        self.surveys: list[Findings] = []
        self.leads: list[Evidence] = []
        self._by_seat: dict[tuple[int, bytes], Findings] = {}
        count = (scenario.spec.audit.profiles + 1) * len(scenario.deviators)
        truths = Truths(runner) if can_be_shared(scenario) else None
        for profile, agent in track(seats, "Surveying bids", count):
            shared = truths if profile is scenario else None
            self.surveys.append(methods.survey(runner.of(profile), agent, self._stake(profile), shared))
            self.leads += self.surveys[-1].leads
            self._by_seat[agent, profile.types.tobytes()] = self.surveys[-1]
        self.tested: dict[str, list[Evidence]] = {}  # suspects, as fresh samples showed them
        self.searched: tuple[str, ...] = ()
        if search.budget(scenario) and (self.sampled or scenario.spec.audit.profiles):
            # A sampled gain is only a start, so the search climbs from it even after a violation.
            asked = [name for name in EX_POST if name in (scenario.spec.audit.properties or EX_POST)]
            self.searched = tuple(name for name in asked if self.sampled or not self._exact_proof(name))
            self._search()

    def applies(self, name: str) -> bool:
        return name in EX_POST or self.scenario.table is None

    def proof(self, name: str) -> Evidence | None:
        """The largest violation of a property that is beyond doubt."""
        proof = self._exact_proof(name) or self._confirmed(name)
        if proof is None and name in ON_AVERAGE and self.scenario.table is None:
            # What fails on average fails on some realization, whether or not one was pinned down.
            return self.proof(ON_AVERAGE[name])
        return proof

    def best(self, name: str) -> Evidence | None:
        """Of what did not convict. The largest of many means is inflated, so it counts only afresh."""
        tested = self.tested.get(name)
        return tested[0] if tested else strongest([x for x in self.leads if not x.cherry_picked], name)

    def survey_of(self, case: Case) -> Findings:
        """That of the case's agent and profile."""
        return self._by_seat[case.agent, case.scenario.types.tobytes()]

    def bound(self, name: str) -> float | None:
        return max((found.bounds[name] for found in self.surveys if name in found.bounds), default=None)

    def covers_all(self, name: str) -> bool:
        """Whether every case within the scope was played."""
        scenario = self.scenario
        if scenario.spec.audit.bids != "all" or name == "ex_post_ir":
            return self.exhaustive
        # A user's payment may bend within a piece, or even write to what the allocation reads.
        payment = scenario.mechanism.payment
        ends_suffice = payment.linear_in_bid or (name in MONOTONE and not payment.plugin_functions)
        return self.exhaustive and pieces.is_exact(scenario) and ends_suffice

    def _stake(self, profile: Scenario) -> methods.Stake:
        if profile is not self.scenario:
            return methods.Stake.NONE
        some_lie_pays = any(found.curve["lower"].max() > 0 for found in self.surveys)
        return methods.Stake.ROW if some_lie_pays else methods.Stake.VERDICT

    def _exact_proof(self, name: str) -> Evidence | None:
        return strongest([lead for lead in self.leads if lead.stderr is None and lead.convicts], name)

    def _confirmed(self, name: str) -> Evidence | None:
        if name not in self.tested:
            suspects = [lead for lead in self.leads if lead.case.name == name and lead.stderr is not None]
            lies = [x for x in suspects if x.case.other != x.case.base or x.case.scenario.lie]
            self.tested[name] = confirm(self.runner, lies, always=True)
        return strongest([lead for lead in self.tested[name] if lead.convicts], name)

    def _search(self) -> None:
        runner, scenario = self.runner, self.scenario
        if not self.searched:
            return
        rng, is_open = generator(scenario.spec.seed, Purpose.SEARCH), bid_choice.is_open(scenario)
        table = scenario.rewards.written_out(runner.draws(Purpose.PLAY, 0, 1).realization(0))
        for agent in track(scenario.deviators, "Searching", len(scenario.deviators)):
            lies = None if is_open else bid_choice.first_bids(scenario, agent)
            varies = scenario.spec.audit.profiles > 0 and not scenario.tells_strategy
            own = [
                x
                for x in self.leads
                if x.case.agent == agent and x.case.scenario is scenario and x.stderr is None
            ]
            starts = [x.case for name in self.searched if (x := strongest(own, name)) and x.convicts]
            climb = search.Search(
                runner, agent, search.Freedom(scenario.table is None, lies, varies), rng, table
            )
            found = climb.run(self.searched, search.budget(scenario), starts)
            hints = [tidy(runner, hint) if is_open else hint for hint in found if hint.convicts]
            self.leads += methods.weigh(runner, hints)


def profiles(scenario: Scenario) -> Iterator[Scenario]:
    market, rng = scenario.market, generator(scenario.spec.seed, Purpose.PROFILES)
    yield scenario
    for _ in range(scenario.spec.audit.profiles):
        yield scenario.with_types(rng.uniform(market.lo, market.hi, len(scenario.types)))
