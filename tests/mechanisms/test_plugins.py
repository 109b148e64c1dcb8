import json
import subprocess
import sys
import types

import pytest

import truthlab
from tests.helpers import audit, cli, market, means, run, statuses
from tests.tiers import on_each_engine
from truthlab.engines.choice import SlowPluginWarning
from truthlab.scenarios import catalogue

CONSTANT = """
    @index_rule
    def it(total, pulls, t, rounds):
        return {} if total > 0 else 1.0
"""


def allocations(rule, **options):
    return means(run(market(rule, rows=["0000", "1111"]), **options), "allocations")


@pytest.mark.integration
def test_an_edited_plugin_is_never_served_from_a_cache(plugin, tmp_path):
    scenario = tmp_path / "scenario.json"
    scenario.write_text(json.dumps(market("mine.py:it", rows=["0000", "1111"])))
    plugin(CONSTANT.format("0.1"))
    loaded = truthlab.load(scenario)
    for constant, expected in (("0.1", [3, 1]), ("9.1", [1, 3])):
        plugin(CONSTANT.format(constant))
        assert means(run(loaded), "allocations") == expected
        assert means(json.loads(cli("run", scenario, "--json").stdout), "allocations") == expected


@pytest.mark.integration
def test_an_edit_to_a_neighbouring_module_or_its_constant_is_seen(plugin, tmp_path):
    rule = plugin(
        "import helpers\n" + "@index_rule\ndef it(total, pulls, t, rounds):\n    return helpers.of(total)"
    )
    for constant, expected in (("0.1", [3, 1]), ("9.1", [1, 3])):
        (tmp_path / "helpers.py").write_text(
            f"C = {constant}\ndef of(total):\n    return C if total else 1.0"
        )
        assert allocations(rule, engine="compiled") == expected


@on_each_engine
def test_parameters_reach_the_plugin_and_are_checked(plugin, engine):
    rule = plugin(
        "@index_rule\ndef it(total, pulls, t, rounds, weight=0.1):\n    return weight if total else 1.0"
    )
    assert (allocations(rule, engine=engine), allocations({"name": rule, "weight": 9}, engine=engine)) == (
        [3, 1],
        [1, 3],
    )
    with pytest.raises(
        truthlab.ScenarioError, match=r"allocation.wieght: unknown key; did you mean 'weight'"
    ):
        allocations({"name": rule, "wieght": 9})


@pytest.mark.integration
def test_what_numba_cannot_compile_still_runs_with_a_notice(plugin):
    rule = plugin(
        "import fractions\n" + CONSTANT.format("float(fractions.Fraction(9))").replace("\n    ", "\n")
    )
    with pytest.warns(
        SlowPluginWarning, match=r"^Numba cannot compile mine.py \(.+\), so it runs in the Mesa"
    ) as notices:
        assert allocations(rule) == [1, 3]
    assert len(notices) == 1
    with pytest.warns(SlowPluginWarning):
        result = audit(market(rule, rounds=5, audit={"method": "exact", "bids": "all", "agents": ["b"]}))
    assert statuses(result)["ex_post_ir"] == "verified"
    with pytest.raises(truthlab.ScenarioError, match="use --engine auto"):
        allocations(rule, engine="compiled")


FAULTS = {
    "raises": (
        "@index_rule\ndef it(total, pulls, t, rounds):\n    x = 1 / (t - 4)\n    return x",
        "line 4, round 4: ZeroDivision",
    ),
    "nan": (
        "@index_rule\ndef it(total, pulls, t, rounds):\n"
        "    if t == 3:\n        return math.nan\n    return 1.0",
        "line 5, round 3: .*NaN",
    ),
    "nobody": (
        "@allocation_rule\ndef it(auction, t):\n    auction.award(t - 1, 0.0)",
        "line 4, round 3: .*does not exist",
    ),
    "past an array": (
        "@allocation_rule\ndef it(auction, t):\n    auction.award(0, auction.bids[t])",
        "line 4, round 2: IndexError",
    ),
    "returns a winner": (
        "@allocation_rule\ndef it(auction, t):\n    return 0",
        "line 4, round 1: .*auction.award",
    ),
    "hidden coins": (
        "@allocation_rule\ndef it(auction, t):\n    auction.award(0, auction.coin(t, 0))",
        "line 4, round 1: .*coins=True",
    ),
}


@on_each_engine
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_names_the_file_the_line_and_the_round(plugin, fault, engine):
    source, message = FAULTS[fault]
    with pytest.raises(truthlab.ScenarioError, match=rf"mechanism.allocation: .*mine.py, {message}"):
        allocations(plugin(source), engine=engine)


@pytest.mark.integration
def test_a_fault_that_only_enumeration_reaches_is_named_too(plugin):
    rule = plugin("@index_rule\ndef it(total, pulls, t, rounds):\n    return 1 / (total - 6)")
    with pytest.raises(truthlab.ScenarioError, match=r"mine.py, line 4, round \d+: ZeroDivisionError"):
        audit(market(rule, rounds=10, rates=(0.01, 0.01), audit={"method": "exact", "bids": [0.5]}))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def it(:\n", "line 2: SyntaxError"),
        ("x = 1\nimport no_such_module", "line 3: ModuleNotFoundError"),
        ("def it(total, pulls, t, rounds):\n    return 1", "decorate it with @index_rule"),
        ("@strategy\ndef it(me):\n    return 1", "decorate it with @index_rule"),
        ("@index_rule\ndef it(total):\n    return 1", r"must take \(total, pulls, t, rounds\)"),
        ("@index_rule\ndef its(total, pulls, t, rounds):\n    return 1", "did you mean 'its'"),
    ],
)
def test_a_plugin_that_cannot_load_says_why(plugin, source, message):
    with pytest.raises(truthlab.ScenarioError, match=message):
        truthlab.load(market(plugin(source)))


@pytest.mark.integration
def test_randomness_that_cannot_be_paired_is_refused(plugin):
    rule = plugin("@index_rule\ndef it(total, pulls, t, rounds):\n    return np.random.random()")
    with pytest.raises(truthlab.ScenarioError, match="the same play went two ways"):
        audit(market(rule))


def test_a_random_rival_is_averaged_over_and_both_engines_agree(plugin):
    scenario = market("known_rates", rows=["1", "1"], rates=(1, 1), realizations=400, audit={"agents": ["a"]})
    scenario["agents"][1]["strategy"] = plugin("@strategy(coins=True)\ndef it(me):\n    return me.coin(0)")
    assert run(scenario) == run(scenario, engine="mesa")
    assert means(run(scenario), "allocations")[0] == pytest.approx(0.8, abs=0.07)
    assert statuses(audit(scenario))["ex_post_ic"] == "not_found"


def test_a_strategy_must_bid_within_the_range(plugin):
    scenario = market()
    scenario["agents"][1]["strategy"] = plugin("@strategy\ndef it(me):\n    return 2.0")
    with pytest.raises(truthlab.ScenarioError, match=r"mine.py, line 4, before round 1: .*bid 2"):
        run(scenario)


@on_each_engine
def test_a_rule_may_fill_several_slots_or_none(plugin, engine):
    two_then_none = plugin("""
        @allocation_rule(payment="first_price")
        def it(auction, t):
            if t == 1:
                auction.award(1)
                auction.award(0)
    """)
    result = run(market({"name": two_then_none, "slots": [1, 1]}, rows=["11", "11"]), engine=engine)
    assert means(result, "payment") == [0.8, 0.61]


def test_an_entry_point_names_a_plugin(tmp_path, monkeypatch):
    (tmp_path / "rules-1.dist-info").mkdir()
    (tmp_path / "rules-1.dist-info/METADATA").write_text("Name: rules\nVersion: 1\n")
    (tmp_path / "rules-1.dist-info/entry_points.txt").write_text(
        f"[{catalogue.ENTRY_POINTS}]\nkeen = rules:keen\n"
    )
    keen = truthlab.index_rule(lambda total, pulls, t, rounds: 9.0 if total else 1.0)
    monkeypatch.setitem(sys.modules, "rules", types.SimpleNamespace(keen=keen))
    monkeypatch.syspath_prepend(tmp_path)
    assert allocations("keen", engine="mesa") == [1, 3]


@pytest.mark.integration
def test_a_plugin_works_with_two_workers_in_a_spawned_process(plugin, tmp_path):
    scenario = market(plugin(CONSTANT.format("9.1")), rounds=3000, realizations=1000)
    (tmp_path / "script.py").write_text(f"""
import json, multiprocessing, truthlab
def job():
    return truthlab.run({scenario!r}, workers=2).to_dict()
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(json.dumps(pool.apply(job)))
""")
    printed = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, check=True).stdout
    assert json.loads(printed) == run(scenario, workers=1)


@pytest.mark.integration
def test_a_second_process_compiles_nothing():
    script = "import truthlab; from numba.core import event\n"
    script += "with event.install_recorder('numba:run_pass') as passes:\n"
    script += "    truthlab.run('first-price')\nprint(len(passes.buffer))"
    counts = [
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
        for _ in range(2)
    ]
    assert int(counts[1]) == 0
