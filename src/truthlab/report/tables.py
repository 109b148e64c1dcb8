"""Results as tidy tables."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from truthlab.report import sentences
from truthlab.report.sentences import Data

_LISTS = {
    "run": ("agents", "over_time", "trace", "bids"),
    "audit": ("gains", "steps"),
    "compare": ("strategies",),
    "screen": ("iterations",),
}


def tables(result: Data) -> dict[str, pd.DataFrame]:
    rows = {key: result[key] for key in _LISTS.get(result["verb"], ())}
    if result["verb"] == "audit":
        rows["verdicts"] = [_verdict(*item) for item in result["verdicts"].items()]
    if result["verb"] == "compare":
        rows["members"] = [
            {"label": row["label"], **member} for row in rows["strategies"] for member in row["members"]
        ]
        rows["strategies"] = [{k: v for k, v in row.items() if k != "members"} for row in rows["strategies"]]
    if result["verb"] == "game":
        rows["game"] = [
            {
                "profile": number,
                "agent": agent,
                "strategy": strategy,
                "payoff": payoff,
                "regret": row["regret"],
            }
            for number, row in enumerate(result["profiles"], 1)
            for agent, strategy, payoff in zip(
                result["agents"], row["strategies"], row["payoffs"], strict=True
            )
        ]
    if result["verb"] == "regret":
        series = [(sentences.mechanism(each), each["horizons"]) for each in result["series"]]
        rows["growth"] = [{"mechanism": label, **row} for label, horizons in series for row in horizons]
    if result["verb"] == "replay":
        rows["replay"] = list(_awards(result))
    return {name: pd.json_normalize(each, sep="_") for name, each in rows.items() if each}


def as_csv(table: pd.DataFrame) -> bytes:
    return str(table.map(_never_a_formula).to_csv(index=False, lineterminator="\n")).encode()


def _never_a_formula(cell: Any) -> Any:
    starts_like_one = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + cell if starts_like_one else cell


def _verdict(name: str, verdict: Data) -> Data:
    return {
        "property": name,
        "claim": verdict["claim"],
        **{key: verdict[key] for key in ("status", "gain", "bound")},
        "scope": sentences.scope(verdict),
        "finding": sentences.finding(name, verdict),
    }


def _awards(result: Data) -> Iterator[Data]:
    for play in result["plays"]:
        for row in play["rounds"]:
            awards = zip(row["winners"], row["rewards"], row["prices"], strict=True)
            for slot, (winner, reward, price) in enumerate(awards, 1):
                award = {"slot": slot, "winner": winner, "reward": reward, "price": price}
                yield {"play": play["label"], "round": row["round"], **award, "utility": row["utility"]}
