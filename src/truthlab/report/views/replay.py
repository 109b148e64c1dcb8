"""A witness round by round, in figures that add up to its gain."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from truthlab.analysis.violations import further
from truthlab.report import sentences
from truthlab.report.blocks import Block, Cell, Heading, Sentence, Tabular
from truthlab.report.sentences import Data, counted, figure, subject
from truthlab.report.views import legend
from truthlab.report.views.notes import policy

MOST_ROUNDS = 40
MOST_BIDS = 6
Row = dict[str, str | Cell]


def view(result: Data) -> Iterator[Block]:
    yield Sentence(headline(result), "answer")
    if result["lie"] and not result["round"]:
        lie = sentences.in_words(result)
        if result["owner"]:
            lie = further(result | {"bid": result["scenario"]["audit"]["bids"][0]})
        yield Sentence(f"When it lies, {result['owner'] or result['agent']} {lie}.")
    yield from Replay(result).blocks()
    yield from policy(result, result["property"])


def headline(result: Data) -> str:
    gain, name, who, scenario = (
        result["gain"],
        result["property"],
        result["owner"] or result["agent"],
        result["scenario"],
    )
    parting = result["first_difference"]
    parts = (
        f"The winners first differ in round {parting}." if parting else "The winners are the same throughout."
    )
    if gain is None:
        return parts
    size = figure(gain["mean"])
    what = f"With the lie, {who} gains {size}"
    if result["round"]:
        rest = "The rounds below count the realised rewards"
        lie = f"By bidding otherwise {result['lie']}"
        return f"{lie}, {who} gains {size} in that round's expected utility. {rest}."
    if "monotone" in name:
        what = f"With the worse bid, {who} wins {size} more {sentences.amount_word(scenario)}"
    if not gain["averaged"]:
        what = f"With the truth, {who} loses {size}." if name == "ex_post_ir" else f"{what}. {parts}"
        return f"{what} This holds on this one table of rewards, and says nothing about the average."
    interval = f"confidence interval {figure(gain['lower'])} to {figure(gain['upper'])}"
    interval = f" ({interval}, from {counted(gain['samples'], 'sample')})" if gain["samples"] else ""
    rewards = scenario["rewards"]
    if "rows" in rewards or ("file" in rewards and not rewards.get("resample")):
        mean = f"That is a mean over the coins alone{interval}, and says nothing of other rewards."
        return f"On this one table of rewards, w{what[1:]}. {mean}"
    return f"{what} on average{interval}."


class Replay:
    def __init__(self, result: Data) -> None:
        self.result, self.scenario, self.agent = result, result["scenario"], result["agent"]
        self.noun = subject(result["property"]).violation.noun
        self.of_amounts = self.noun == "drop"
        self.what = f"{sentences.amount_word(self.scenario)} won" if self.of_amounts else "utility"
        # Enough decimals for totals of any size to give the gain to four digits.
        gain = abs((result["gain"] or {}).get("mean") or 1.0)
        self.decimals = min(14, max(4, 3 - math.floor(math.log10(gain))))

    def blocks(self) -> Iterator[Block]:
        result, outcomes = self.result, self.result["outcomes"]
        yield from map(Sentence, legend.market(result))
        if outcomes:
            yield from self._outcomes()
        if means := result.get("means"):
            yield from self._means(means)
        shown = {f"Outcome {n}": each for n, each in enumerate(outcomes, 1) if each["plays"]}
        for name, each in shown.items():
            yield Heading(f"{name}: one of its draws, round by round")
            yield from self._pair(each, is_gain=False)
        if not shown:
            yield Heading("One typical draw, round by round" if outcomes or means else "Round by round")
            yield from self._pair(result, is_gain=not (outcomes or means or result["round"]))
        plays = [play for each in shown.values() for play in each["plays"]] or result["plays"]
        yield Heading("How to check the rounds")
        yield from map(Sentence, legend.rounds(result, plays, self.of_amounts))

    def _number(self, value: float) -> str:
        return f"{round(value, self.decimals) + 0.0:,.{self.decimals}f}".rstrip("0").removesuffix(".")

    def _means(self, means: list[Data]) -> Iterator[Block]:
        owner, rows = self.result["owner"], list[Row]()
        for play, each in zip(self.result["plays"], means, strict=True):
            figures = dict(each)
            if not owner:
                clicks = each["worth"] / (self.result["type"] or 1)
                figures = {"clicks": clicks, "cost for a click": each["payment"] / (clicks or 1), **figures}
            rows.append(
                {"play": play["label"], **{key: self._number(value) for key, value in figures.items()}}
            )
        yield Heading(f"The means, over all agents of {owner}" if owner else "The means, against the target")
        yield Tabular.of(rows)
        if owner:
            yield Sentence(f"The rounds below count the clicks and payments of {self.agent} alone.", "aside")

    def _outcomes(self) -> Iterator[Block]:
        samples, rows = self.result["gain"]["samples"], list[Row]()
        sides = [f"{self.what} with the {play['label']}" for play in self.result["plays"]]
        for n, each in enumerate(self.result["outcomes"], 1):
            row: Row = {"outcome": str(n)}
            if each["bid_moved"] is not None:
                row[f"bid of {self.agent}"] = "moved" if each["bid_moved"] else "kept"
                row["chance of that"] = figure(each["chance"])
            if samples:
                row["draws"] = f"{round(each['share'] * samples):,} of {samples:,}"
            else:
                row["chance"] = f"{each['share']:.6g}"
            figures = (*each["means"], each["means"][1] - each["means"][0], each["adds"])
            headers = (*sides, "difference", "adds")
            rows.append(row | dict(zip(headers, map(self._number, figures), strict=True)))
        rows.append({"outcome": Cell("sum", tone="total"), "adds": self._number(self.result["gain"]["mean"])})
        yield Heading("How the mean adds up")
        yield Tabular.of(rows)
        yield Sentence(" ".join(legend.outcomes(self.result)))

    def _pair(self, pair: Data, is_gain: bool) -> Iterator[Block]:
        plays, parting = pair["plays"], pair["first_difference"] or 0
        bids = [play["bids"] for play in plays]
        varied = [name for name in bids[0] if name == self.agent or bids[0][name] != bids[-1][name]]
        if steady := sorted(bids[0].keys() - varied, key=lambda name: (-bids[0][name], name)):
            rebid = self.scenario["bidding"] == "each_round"
            yield Sentence(f"{'At first' if rebid else 'Throughout'}, {_bids(steady, bids[0])}.")
        for play in plays:
            yield Sentence(self._caption(play, varied), "caption")
            if ends := [legend.budget_end(*item) for item in play.get("ran_out", {}).items()]:
                yield Sentence(f"In this play, {sentences.listed(ends)}.")
            yield self._rounds(play, plays, parting)
        if len(plays) == 2 and self.result["gain"]:
            first, second = (play["won" if self.of_amounts else "utility"] for play in plays)
            name = f"The {self.noun}" if is_gain else "On this draw the difference"
            less = f"({self._number(first)})" if first < 0 else self._number(first)
            yield Sentence(f"{name} is {self._number(second)} - {less} = {self._number(second - first)}.")

    def _caption(self, play: Data, varied: list[str]) -> str:
        doing = _bids(varied, play["bids"]) + " at first" * _rebids(play)
        if sentences.tells_strategy(self.scenario, self.agent) and play["label"] != "truth":
            told = sentences.bid(self.scenario["audit"]["bids"][0])
            doing += f", having told its strategy a {sentences.type_word(self.scenario)} of {told}"
        capacity = f", and {self.agent} states a capacity of {play['capacity']}" * bool(play["capacity"])
        moved = [f"{name} to {figure(bid)}" for name, bid in play["moved_bids"].items()]
        coins = f" Coins moved the bid of {sentences.listed(moved, MOST_BIDS)}." * bool(moved)
        return f"{play['label'].capitalize()}: {doing}{capacity}.{coins}"

    def _rounds(self, play: Data, plays: list[Data], parting: int) -> Tabular:
        rounds, agent, units = play["rounds"], self.agent, sentences.unit_word(self.scenario) + "s"
        everywhere = [row for each in plays for row in each["rounds"]]
        shown = ["round", *[f"bid of {agent}"] * any(map(_rebids, plays))]
        shown += ["scores"] * any(row["standings"] for row in everywhere) + ["winner", "reward", "price"]
        shown += ["fee"] * any(any(row["fees"]) for row in everywhere)
        buys = self.scenario["market"] == "ads"
        sums = [f"{units} of {agent}", "worth" if buys else "cost", "paid" if buys else "received"]
        sums = [f"{sentences.amount_word(self.scenario)} of {agent}"] if self.of_amounts else sums

        def line(cells: Row, figures: Sequence[float | None]) -> list[str | Cell]:
            numbers = ("" if each is None else self._number(each) for each in figures)
            return [*(cells.get(header, "") for header in shown), *numbers]

        first = max(0, min((parting or _first_gap(plays)) - 5, len(rounds) - MOST_ROUNDS))
        last, rows = min(len(rounds), first + MOST_ROUNDS), []
        # The rounds before and after those that are shown are summed, in a row each.
        for start, stop in pairwise(sorted({0, *range(first, last + 1), len(rounds)})):
            summed: Row = {"round": f"{start + 1:,} to {stop:,}"}
            cells = self._described(rounds[start], parting) if first <= start < last else summed
            rows.append(line(cells, self._sums(rounds, start, stop)))
        totals = self._sums(rounds, 0, len(rounds))
        if play["settlement"] and not self.of_amounts:
            paid = -play["settlement"] if buys else play["settlement"]
            rows.append(line({"round": "settlement"}, [None, None, paid, totals[3] + play["settlement"]]))
            totals[2:] = totals[2] + paid, totals[3] + play["settlement"]
        rows.append(line({"round": Cell("total", tone="total")}, totals))
        has_target = sentences.has_target(self.scenario, agent) and not self.of_amounts
        if has_target:
            verdict = "target kept" if play["utility"] or not totals[2] else "target broken"
            rows.append(
                line({"round": Cell("utility", verdict, "total")}, [None, None, None, play["utility"]])
            )
        return Tabular(
            [*shown, *sums, "worth less paid so far" if has_target else f"{self.what} so far"], rows
        )

    def _described(self, row: Data, parting: int) -> Row:
        notes = ["exploration"] * row["exploring"] + [f"{self.agent} is absent"] * (not row["present"])
        t, note = f"{row['round']:,}", ", ".join(notes)
        rewards = [
            f"reported {figure(reward)}, really {figure(row['real_reward'])}"
            if winner == self.agent and row["real_reward"] not in (None, reward)
            else self._number(reward)
            for winner, reward in zip(row["winners"], row["rewards"], strict=True)
        ]
        scores = (legend.score(each, self.scenario, self._number) for each in row["standings"] or ())
        return {
            "round": Cell(f"{t} <- differs", note, "marked") if row["round"] == parting else Cell(t, note),
            f"bid of {self.agent}": self._number(row["bid"]),
            "scores": "\n".join(scores),
            "winner": "\n".join(row["winners"]) or Cell("", "nobody"),
            "reward": "\n".join(rewards),
            **{key: "\n".join(map(self._number, row[f"{key}s"])) for key in ("price", "fee")},
        }

    def _sums(self, rounds: list[Data], start: int, stop: int) -> list[float]:
        """The agent's figures over these rounds, and last its running total."""
        if self.of_amounts:
            by_units = self.scenario["audit"]["monotone_in"] == "units"
            won = [row["units"] if by_units else self.agent in row["winners"] for row in rounds[:stop]]
            return [sum(won[start:]), sum(won)]
        units, paid = (sum(row[key] for row in rounds[start:stop]) for key in ("units", "payment"))
        return [units, self.result["type"] * units, paid, rounds[stop - 1]["utility"]]


def _first_gap(plays: list[Data]) -> int:
    """The first round after which the utilities differ, or 0."""
    pairs = zip(plays[0]["rounds"], plays[-1]["rounds"], strict=True)
    return next((one["round"] for one, other in pairs if one["utility"] != other["utility"]), 0)


def _rebids(play: Data) -> bool:
    return len({row["bid"] for row in play["rounds"]}) > 1


def _bids(names: list[str], bids: dict[str, float]) -> str:
    return sentences.listed([f"{name} bids {sentences.bid(bids[name])}" for name in names], MOST_BIDS)
