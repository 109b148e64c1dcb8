"""Results as tables for other programs: data frames, CSV, and games for Gambit."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from truthlab.report import sentences
from truthlab.report.sentences import TOTALS, Data

_SWEEP_NAMES = {"name": "agent", "label": "strategy"}


def tables(result: Data) -> dict[str, pd.DataFrame]:
    """By name, the main one first."""
    return {name: pd.json_normalize(each, sep="_") for name, each in _rows(result).items() if each}


def _rows(result: Data) -> dict[str, list[Data]]:
    match sentences.kind(result):
        case "run":
            return {key: result[key] for key in ("agents", "over_time", "trace", "bids", "budgets")}
        case "audit":
            verdicts = [_verdict(*item) for item in result["verdicts"].items()]
            return {"verdicts": verdicts, "gains": result["gains"], "steps": result["steps"]}
        case "compare":
            rows = result["strategies"]
            flat = [{key: row[key] for key in row if key not in ("members", "seats")} for row in rows]
            members = [{"label": row["label"], **member} for row in rows for member in row["members"]]
            return {"strategies": flat, "members": members}
        case "game":
            return {"game": list(_payoffs(result))}
        case "regret":
            series = [(sentences.mechanism(each), each["horizons"]) for each in result["series"]]
            return {"growth": [{"mechanism": label, **row} for label, rows in series for row in rows]}
        case "screen":
            return {"iterations": result["iterations"]}
        case "replay":
            return {"replay": list(_awards(result))}
    return {"sweep": list(_points(result))}


def as_csv(table: pd.DataFrame) -> bytes:
    def never_a_formula(cell: Any) -> Any:
        return "'" + cell if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell

    return str(table.map(never_a_formula).to_csv(index=False, lineterminator="\n")).encode()


def as_nfg(result: Data) -> str:
    """Gambit's payoff format, in which the first player's strategy changes fastest."""

    def listed(names: list[str]) -> str:
        return "{ " + " ".join(map(_label, names)) + " }"

    players, strategies = result["agents"], result["strategies"]
    means = np.array([[payoff["mean"] for payoff in row["payoffs"]] for row in result["profiles"]])
    order = np.arange(len(means)).reshape([len(strategies)] * len(players)).ravel(order="F")
    lines = [" ".join(np.format_float_positional(x, trim="0") for x in row) for row in means[order]]
    head = f'NFG 1 R "truthlab" {listed(players)} {{ {" ".join([listed(strategies)] * len(players))} }}'
    return "\n".join([head, "", *lines, ""])


def _label(name: str) -> str:
    """Gambit takes printable ASCII, with single spaces within. Percent-encoding keeps other names apart."""
    plain = re.sub(r"[^ -~]|^ | $|(?<= ) |\\|%(?=[\dA-F]{2})", lambda found: quote(found[0]), name)
    return '"' + plain.replace('"', '\\"') + '"'


def _payoffs(result: Data) -> Iterator[Data]:
    for number, row in enumerate(result["profiles"], 1):
        for agent, strategy, payoff in zip(result["agents"], row["strategies"], row["payoffs"], strict=True):
            own = {"agent": agent, "strategy": strategy, "payoff": payoff}
            yield {"profile": number, **own, "regret": row["regret"]}


def _points(result: Data) -> Iterator[Data]:
    """Each point's main table, after the point's number, label and values."""
    labels = sentences.point_labels(result)
    for number, point in enumerate(result["sweep"]["points"], 1):
        own = point["result"]
        head: Data = {"point": number} | ({"label": labels[number - 1]} if labels else {})
        for key in result["sweep"]["keys"]:
            value = point["values"][key]
            head[key] = sentences.swept(value) if isinstance(value, dict | list) else value
        totals = {key: own[key] for key in TOTALS} | own["measures"] if own["verb"] == "run" else {}
        totals |= {f"{key}_spread": each for key, each in (own.get("spread") or {}).items()}
        totals = {
            key: point[key] for key in ("welfare", "revenue", "change", "best_lie") if point.get(key)
        } | totals
        for row in next(iter(_rows(own).values())):
            yield head | {_SWEEP_NAMES.get(key, key): cell for key, cell in row.items()} | totals


def _verdict(name: str, verdict: Data) -> Data:
    found = verdict["finding"] or {}
    return {
        "property": name,
        "claim": verdict["claim"],
        **{key: verdict[key] for key in ("status", "gain", "bound")},
        **{key: found.get(key) for key in ("agent", "bid", "against", "lower", "upper")},
        "scope": sentences.scope(verdict),
        "finding": sentences.finding(name, verdict),
        **{key: verdict[key] for key in ("stderr", "within_tolerance", "cause")},
    }


def _awards(result: Data) -> Iterator[Data]:
    """Of the plays that the page shows."""
    shown = [({"outcome": n}, each) for n, each in enumerate(result["outcomes"], 1) if each["plays"]]
    for outcome, pair in shown or [({}, result)]:
        for play in pair["plays"]:
            for row in play["rounds"]:
                head = {**outcome, "play": play["label"], "round": row["round"]}
                awards = zip(row["winners"], row["rewards"], row["prices"], strict=True)
                for slot, (winner, reward, price) in enumerate(awards, 1):
                    award = {"slot": slot, "winner": winner, "reward": reward, "price": price}
                    yield head | award | {"utility": row["utility"]}
