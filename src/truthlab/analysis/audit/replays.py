"""No exact violation is reported until the reference model has shown it too."""

import contextlib
import importlib
import threading

from truthlab.analysis.audit.leads import Case, Lead
from truthlab.errors import ScenarioError
from truthlab.markets.streams import Purpose
from truthlab.model.player import Player

# Beginning early pays only for a replay that takes a while, beside a survey that takes about as long.
LEAST_CELLS = 10_000  # agents x rounds
LEAST_PLAYS = 10_000


class Replays:
    """The Mesa model can use only one core, so likely replays are begun while the kernel has the others."""

    def __init__(self, player: Player) -> None:
        self._player = player
        self._begun: list[tuple[Lead, Player]] = []
        self._gains: dict[int, float] = {}  # by the identity of the lead
        self._thread = threading.Thread(target=self._replay_begun, daemon=True)  # Ctrl-C need not wait

    def begin(self, leads: list[Lead], plays: int) -> None:
        """Replay `leads` on a thread, if that is worth it with so many `plays` still to come."""
        player, scenario = self._player, self._player.scenario
        has_threads = player.workers > 1 and player.driver.name == "compiled"
        is_long = plays >= LEAST_PLAYS and scenario.terms.agents * scenario.terms.rounds >= LEAST_CELLS
        in_mesa_alone = scenario.can_be_replayed() and not scenario.mechanism.payment.needs_hindsight
        if leads and has_threads and is_long and in_mesa_alone:
            importlib.import_module("truthlab.model.mesa_model")  # imports on two threads can deadlock
            self._begun = [(lead, player.of(lead.case.scenario).in_mesa()) for lead in leads]
            self._thread.start()

    def check(self, lead: Lead, case: Case) -> None:
        """`case` is the lead's, written out."""
        if any(each is lead for each, _ in self._begun):
            self._thread.join()
        replayed = self._gains.get(id(lead))
        if replayed is None:
            replayed = _gain(self._player.of(case.scenario).in_mesa(), case)
        if abs(replayed - lead.gain) > 10 * case.tolerance + 1e-9 * abs(lead.gain):
            raise ScenarioError(
                "mechanism",
                f"a breach of {case.name} by {lead.gain:g} replays as {replayed:g} in the Mesa model; "
                "a plug-in must keep all its state in auction.memory and toss only auction.coin",
            )

    def _replay_begun(self) -> None:
        for lead, player in self._begun:
            with contextlib.suppress(ScenarioError):  # `check` will meet it again, if it matters
                self._gains[id(lead)] = _gain(player, lead.case.written_out())


def _gain(player: Player, case: Case) -> float:
    draw = player.draws(Purpose.PLAY, case.draw, case.draw + 1, case.realization)
    return float(case.gains(player, draw)[0])
