"""A program that follows a release's docs finds the same names, arguments, flags, keys and files."""

import csv
import json

import pytest
import tomli_w
from matplotlib.figure import Figure

import truthlab
from tests.commands import command_line
from tests.release import surface
from tests.release.files import STORED, flattened, read
from truthlab.testing import assert_truthful

SURFACE = read(STORED / "fea3f2b/surface.json")  # which includes that of every earlier release
HALF = [{"name": "shade", "factor": 0.5}]
# At first prices a wins every round with a bid of 0.5, and saves 0.4 on each click.
MARKET = {
    "market": "ads",
    "rounds": 4,
    "realizations": 20,
    "mechanism": {"allocation": "known_rates", "payment": "first_price"},
    "agents": [{"name": "a", "value": 0.9, "rate": 0.7}, {"name": "b", "value": 0.3, "rate": 0.5}],
    "audit": {"agents": ["a"], "bids": [0.5]},
    "compare": {"agent": "a", "strategies": HALF},
    "game": {"agents": ["a", "b"], "strategies": HALF},
    "regret": {"horizons": [2, 4]},
    "screen": {"algorithm": "uniform"},
}
GAINS = "agent bid mean stderr lower upper max p05 p95 share_profitable samples won"
# As the docs of the release list them: the keys under each path of a result, and the files of `--out`.
KEYS = {
    "run": {
        "": "welfare revenue regret revenue_regret empty_rounds budgets",
        "agents.0": "name allocations reward payment utility",
        "agents.0.utility": "mean stderr",
        "over_time.0": "round welfare revenue regret revenue_regret lai_robbins upper_bound",
    },
    "audit": {
        "": "steps influential_rounds",
        "agents.0": "name type truthful_utility",
        "gains.0": GAINS,
        "verdicts": "ex_post_ic stochastic_ic ex_post_ir ex_post_monotone stochastic_monotone",
        "verdicts.stochastic_ic": "status gain stderr bound within_tolerance to_decide scope witness smallest"
        " finding best_lie claim",
        "verdicts.stochastic_ic.finding": "bid against samples lower upper",
    },
    "compare": {
        "": "agent approximate",
        "strategies.0": "label bid utility",
        "strategies.0.gain": "mean stderr lower upper",
    },
    "game": {"": "truthful_equilibrium equilibria"},
    "regret": {"series.0": "mechanism exponent horizons"},
    "screen": {
        "": "chosen chosen_share success best_rate cost guaranteed arms total_weight",
        "iterations.0": "iteration stage reached pulls arms_left weight_left weight_removed cost",
    },
    "replay": {
        "": "property agent type gain lie policy first_difference",
        "plays.0": "label bids moved_bids rounds settlement utility won",
        "outcomes.0": "bid_moved chance share means alike adds first_difference plays",
    },
}
FILES = {
    "run": "report.html result.json agents.csv over_time.csv agents.png regret.png",
    "audit": "report.html result.json verdicts.csv gains.csv gains.png units.png witness-stochastic_ic.toml"
    " witness-ex_post_ic.toml witness-ex_post_ic-smallest.toml",
    "compare": "report.html result.json strategies.csv members.csv payoffs.png effects.png",
    "game": "report.html result.json game.csv game.png game.nfg",
    "regret": "report.html result.json growth.csv growth.png",
    "screen": "report.html result.json iterations.csv screening.png",
    "replay": "replay.html replay.json replay.csv replay.png",
}


@pytest.fixture
def market(tmp_path):
    (tmp_path / "market.toml").write_text(tomli_w.dumps(MARKET), "utf-8")
    return tmp_path / "market.toml"


def test_the_public_names_remain():
    assert set(SURFACE["names"]) <= {name for name in truthlab.__all__ if hasattr(truthlab, name)}


UPGRADED = {("testing.assert_truthful", "require"): "None"}  # defaults with a step in CHANGELOG.md


@pytest.mark.parametrize("name", SURFACE["arguments"])
def test_a_function_takes_the_same_calls(name):
    now = surface.arguments(surface.find(name))
    by_name = {argument["name"]: argument for argument in now}
    for place, then in enumerate(SURFACE["arguments"][name]):
        argument = by_name.pop(then["name"])
        assert argument["kind"] in (then["kind"], "POSITIONAL_OR_KEYWORD")
        assert then["kind"] == "KEYWORD_ONLY" or now[place] is argument
        default = UPGRADED.get((name, then["name"]), then.get("default"))
        assert "default" not in then or argument.get("default") == default
    assert all("default" in added or added["kind"].startswith("VAR_") for added in by_name.values())


@pytest.mark.parametrize("command", SURFACE["commands"])
def test_a_command_takes_the_same_flags(command):
    assert set(SURFACE["commands"][command]) <= set(surface.flags(command))


def test_the_bundled_names_still_load():
    for name in SURFACE["bundled"]:
        assert truthlab.load(name).to_dict()["agents"], name


@pytest.mark.parametrize("verb", KEYS)
def test_a_job_gives_the_documented_keys_and_files(verb, market, tmp_path):
    source = STORED / "fea3f2b/witnesses/tolerance/witness-stochastic_ic.toml" if verb == "replay" else market
    result = json.loads(command_line(verb, source, "--json", "--out", tmp_path).stdout)
    wanted = [f"{path}.{key}".lstrip(".") for path, keys in KEYS[verb].items() for key in keys.split()]
    assert {"format", "verb", "versions", "scenario", *wanted} <= flattened(result).keys()
    assert set(FILES[verb].split()) <= {file.name for file in tmp_path.iterdir()}


def test_a_sweep_and_an_audit_of_every_bid_write_the_documented_files(market, tmp_path):
    command_line("run", market, "--set", "sweep.rounds=[3, 4]", "--out", tmp_path, "--plots", "none")
    with (tmp_path / "sweep.csv").open(encoding="utf-8-sig") as table:
        assert {row["rounds"] for row in csv.DictReader(table)} == {"3", "4"}
    command_line("audit", market, "--set", "audit.bids=all", "--out", tmp_path)
    assert {"steps.csv", "steps.png"} <= {file.name for file in tmp_path.iterdir()}


def test_failures_are_reported_as_documented(market):
    fixed = (
        STORED / "9a21ba4/results/crowd-audit.json"
    )  # ex_post_ir holds for every bid, and ex_post_ic fails
    command_line("audit", fixed, "--require", "ex_post_ir")
    command_line("audit", fixed, "--require", "ex_post_ir,ex_post_ic", status=1)
    command_line("run", market, "--set", "rounds=0", status=2)
    assert isinstance(assert_truthful(fixed, require=["ex_post_ir"]), truthlab.Result)
    with pytest.raises(AssertionError, match="ex_post_ic"):
        assert_truthful(market, require="ex_post_ic")
    with pytest.raises(truthlab.ScenarioError, match="rounds") as refusal:
        truthlab.load(MARKET | {"rounds": 0})
    assert isinstance(refusal.value, ValueError)


def test_a_result_offers_its_tables_and_panels_by_the_documented_names():
    result, axes = truthlab.audit(MARKET), Figure().subplots()
    assert set(GAINS.split()) <= set(result.frame("gains").columns)
    assert result.plot("gains:a", ax=axes) is axes
    assert axes.lines
    assert "violated" in str(result)
    assert "violated" in result._repr_html_()
