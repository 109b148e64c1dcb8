"""A class that misbehaves gets one message with its file, line and round, and no verdict."""

import pytest

import truthlab
from tests.helpers import cli, market
from tests.mechanisms.external.examples import Vickrey

FAULTY = """
class it(Mechanism):
    def allocate(self, round):
        if round.t == 3:
            FAULT
        return [Award("a", 0.5)]
"""
FAULTS = {
    "return 1 / 0": "ZeroDivisionError",
    "raise SystemExit(4)": "SystemExit",
    "raise __import__('asyncio').CancelledError": "CancelledError",
    "return [Award('a', np.array([0.5, 0.6]))]": "a price is array",
    "return [Award('a', 0.5, np.True_)]": "a fee is np.True_",
    "return [Award('a', np.complex128(1))]": "a price is np.complex128",
    "return [Award('z', 0.5)]": "the agent 'z' does not exist",
    "return [Award(0, 0.5)]": "the agent 0 does not exist",
    "return [Award('c', 0.5)]": "'c', who is absent",
    "return [Award('a', 0.5), Award('b', 0.5)]": "it made 2 awards, and `slots` allows 1",
    "return [Award('a', math.nan)]": "a price is nan",
    "return [Award('a', 0.5, np.inf)]": "a fee is inf",
    "return [Award('a', '0.5')]": "a price is '0.5'",
    "return 'a'": "give a list of truthlab.Award",
    "return 1": "give a list of truthlab.Award",
    "round.bids['a'] = 1": "round.bids cannot be changed",
    "round.bids.pop('a')": "round.bids cannot be changed",
}


def with_c_absent(rule):
    scenario = market(rule, rounds=5, types=(0.8, 0.6, 0.1), realizations=3)
    scenario["mechanism"]["reserve"] = 0.2
    return scenario


@pytest.mark.parametrize("engine", ["auto", "mesa"])
@pytest.mark.parametrize(("fault", "problem"), FAULTS.items())
def test_a_fault_names_the_file_line_and_round(plugin, fault, problem, engine):
    with pytest.raises(truthlab.ScenarioError, match=rf"mine\.py, line 5, round 3: .*{problem}"):
        truthlab.audit(with_c_absent(plugin(FAULTY.replace("FAULT", fault))), engine=engine)


@pytest.mark.parametrize(
    ("method", "place"),
    [
        ("__init__(self, terms, rng): {}['x']", "before round 1: KeyError"),
        ("observe(self, t, agent, reward): assert t < 2", "round 2: AssertionError"),
        ("settle(self): return {'a': math.nan}", "round 5: .*a last payment is nan"),
        ("settle(self): return {'z': 1}", "round 5: .*'z' does not exist"),
        ("settle(self): return 3", "round 5: .*give last payments by name"),
    ],
)
def test_a_fault_in_another_method_names_its_line(plugin, method, place):
    rule = plugin(FAULTY.replace("FAULT", "pass") + f"    def {method}")
    with pytest.raises(truthlab.ScenarioError, match=rf"mine\.py, line 7, {place}"):
        truthlab.run(with_c_absent(rule))


@pytest.mark.parametrize(
    "price",
    [
        "len(self.kept.setdefault(len(self.kept), self.kept)) / 1e6",  # counts across plays
        "self.kept.setdefault('first', round.bids['b'])",  # remembers its first play for good
        "np.random.default_rng().random()",  # has coins that no lie shares
    ],
)
def test_state_between_plays_is_refused(plugin, price):
    rule = plugin(FAULTY.replace("FAULT", f"return Award('a', {price})") + "    kept = {}")
    with pytest.raises(truthlab.ScenarioError, match=r"mine\.py, line 3, round 3: .*keep no state between"):
        truthlab.audit(with_c_absent(rule))


def test_a_cache_that_changes_nothing_is_allowed(plugin):
    fault = "return Award('a', self.kept.setdefault(round.bids['b'], round.bids['b']))"
    result = truthlab.run(market(plugin(FAULTY.replace("FAULT", fault) + "    kept = {}"), rows=["001"] * 2))
    assert result.to_dict()["revenue"]["mean"] == pytest.approx(0.61)


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("raise SystemExit(0)", "line 2: SystemExit"),
        ("import asyncio\nraise asyncio.CancelledError", "line 3: CancelledError"),
        ("class it:\n    pass", "derive it from truthlab.Mechanism"),
        ("class it(Mechanism):\n    pass", r"needs a method allocate\(self, round\)"),
        (FAULTY + "    def __init__(self): pass", r"must take \(self, terms, rng\)"),
        (FAULTY + "    def __init__(self, terms, rng, width): pass", "allocation.width: is missing"),
        (FAULTY + "    prices = [0.1, 0.2, 0.3]", r"make it \(low, high\)"),
    ],
)
def test_a_class_of_the_wrong_shape_is_refused_on_loading(plugin, source, problem):
    with pytest.raises(truthlab.ScenarioError, match=problem):
        truthlab.load(market(plugin(source)))


@pytest.mark.parametrize(
    "given", [Vickrey(None, None), type("Underived", (), {"allocate": Vickrey.allocate})]
)
def test_what_is_no_mechanism_class_is_refused(given):
    with pytest.raises(truthlab.ScenarioError, match=r"mechanism\.allocation.*truthlab\.Mechanism"):
        truthlab.load(market(given))


@pytest.mark.slow
def test_the_command_line_prints_one_message_and_writes_no_verdict(tmp_path):
    assert cli("new", "mechanism", cwd=tmp_path).returncode == 0
    starter = tmp_path / "my_mechanism.py"
    starter.write_text(starter.read_text().replace("+= reward", "+= reward / (t - 7)"))
    done = cli("audit", "my_mechanism.toml", "--out", "out", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("round 7: ZeroDivisionError")) == (2, "", 1)
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "out/result.json").exists()
