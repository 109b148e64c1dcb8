"""A mechanism in any language: a program that reads and writes a JSON object a line."""

import json
import math
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import ConfigDict, Field

from truthlab.markets.arrays import Floats
from truthlab.mechanisms.classes import Award, Mechanism, PublicTerms, Round
from truthlab.mechanisms.external.play import Play
from truthlab.mechanisms.external.rule import ExternalOptions, ExternalRule

if TYPE_CHECKING:
    from truthlab.mechanisms.external.process import Process

NAME = "program"
OWN_KEYS = ("command", "folder")
AWARD_KEYS = ({"agent", "price"}, {"agent", "price", "fee"})


class ProgramOptions(ExternalOptions):
    model_config = ConfigDict(extra="allow")
    command: Annotated[list[str], Field(min_length=1)]
    folder: str  # where it is started; loading fills in the scenario's


class Pool:
    """The processes of one program. Each serves one play at a time, and many in all."""

    def __init__(self, command: list[str], folder: Path) -> None:
        # Only some systems look for the program in the folder that it is started in.
        local = folder / command[0]
        self._command, self._folder = [str(local) if local.is_file() else command[0], *command[1:]], folder
        self.idle: list[Process] = []
        self._started: weakref.WeakSet[Process] = weakref.WeakSet()

    def take(self) -> "Process":
        from truthlab.mechanisms.external.process import Process  # few jobs need its imports

        try:
            return self.idle.pop()
        except IndexError:
            self._started.add(process := Process(self._command, self._folder))
            return process

    def close(self, idle_only: bool) -> None:
        idle, self.idle = self.idle, []
        for process in idle if idle_only else list(self._started):
            process.close()


class Conversation(Mechanism):
    """One play, as the class that the program stands for."""

    def __init__(self, pool: Pool, terms: PublicTerms, seed: int, options: dict[str, Any]) -> None:
        self._pool, self._process = pool, pool.take()
        # JSON has no infinity, so it hears only of the budgets that there are.
        self._budgeted = [name for name, budget in terms.budgets.items() if budget < math.inf]
        public = terms._asdict()
        public |= self._of_budgeted("budgets", public.pop("budgets"))
        self._process.tell("start", _fields(terms=public, seed=seed, options=options))
        # Writing JSON would take most of a round, so what repeats is written once.
        self._names = {name: json.dumps(name, ensure_ascii=False) for name in terms.agents}
        self._market: tuple[Any, ...] = ()
        self._market_fields = ""

    def allocate(self, round: Round) -> list[Award]:
        # Equal dicts may differ in order, which breaks ties.
        if (market := (*round.bids.items(), round.features, round.budgets_left)) != self._market:
            left = self._of_budgeted("budgets_left", round.budgets_left)
            self._market_fields = _fields(bids=round.bids, features=round.features, **left)
            self._market = market
        answer = self._process.ask("allocate", f', "t": {round.t}{self._market_fields}')
        if not isinstance(answer, list) or not all(map(_is_award, answer)):
            cure = 'answer as in [{"agent": "a", "price": 0.6}], and answer nothing to start and observe'
            raise self._process.failure(f"it answered allocate with {answer!r:.80}; {cure}")
        return [Award(**award) for award in answer]

    def observe(self, t: int, agent: str, reward: float) -> None:
        number = int(reward) if reward in (0, 1) else float(reward)
        self._process.tell("observe", f', "t": {t}, "agent": {self._names[agent]}, "reward": {number}')

    def settle(self) -> dict[str, float]:
        if not isinstance(answer := self._process.ask("settle"), dict):
            raise self._process.failure(
                f"it answered settle with {answer!r:.80}; answer {{}}, or payments by name"
            )
        self._pool.idle.append(self._process)
        return answer

    def _of_budgeted(self, key: str, amounts: dict[str, float]) -> dict[str, Any]:
        return {key: {name: amounts[name] for name in self._budgeted}} if self._budgeted else {}


class ProgramRule(ExternalRule):
    name = NAME
    Options = ProgramOptions  # type: ignore[assignment]
    pool: Pool

    def start(self, coins: int, stated: Floats, bids: Floats, idle: object = None) -> Play:
        options = {key: value for key, value in self.options.items() if key not in OWN_KEYS}
        # A seed of 31 bits is a whole number in every language.
        return Play(
            Conversation(self.pool, self.terms, coins % 2**31, options), self.terms, self.settles, bool
        )


def rule_of(started: Pool) -> type[ProgramRule]:
    class StartedRule(ProgramRule):
        pool = started
        plugin_functions = (Conversation.allocate,)

    return StartedRule


def _fields(**values: Any) -> str:
    return ", " + json.dumps(values, ensure_ascii=False)[1:-1]


def _is_award(answer: Any) -> bool:
    return isinstance(answer, dict) and answer.keys() in AWARD_KEYS
