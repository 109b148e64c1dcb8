"""Stored scenarios, witnesses and results open whole, and what was not left to an audit plays as it did."""

import shutil
import tomllib

import pytest
import tomli_w

import truthlab
from tests.release.files import STORED, changes, names, read

RESULTS, WITNESSES = names("results/*.json"), names("witnesses/*/*.toml")
SCENARIOS = [(file, name) for file in names("scenarios.json") for name in read(STORED / file)]
# Loading may rewrite these. The first two decide a witness's gain, and the last only sized an audit.
MIGRATED = ("witness.capacity", "witness.expected", "mechanism.lines")
PLAYS = ("first_difference", "plays", "plays.*")
FIGURES = {
    "run": ("agents*", "welfare.*", "revenue.*", "regret.*", "revenue_regret.*", "measures.*", "lost.*"),
    "compare": ("strategies", "strategies.*.label", "strategies.*.bid", "strategies.*.mean"),
    "game": ("profiles", "profiles.*.mean", "equilibria*"),
}


def points(result):
    return [point["result"] for point in result["sweep"]["points"]] if "sweep" in result else [result]


def is_on_fixed_rewards(result):
    rewards = result["scenario"].get("rewards", {})
    return "rows" in rewards or ("file" in rewards and not rewards.get("resample"))


def results_where(holds):
    return [name for name in RESULTS if holds(read(STORED / name))]


def assert_opens_as(source, scenario):
    assert not changes(scenario, truthlab.load(source).to_dict(), but=MIGRATED)


def assert_replays_as(source, then):
    """Of a mean, the limits may tighten and another play may be shown."""
    is_mean = then["gain"] and then["gain"]["averaged"]
    figures = ("property", "agent", "gain.mean", *(() if is_mean else PLAYS))
    assert not changes(then, truthlab.replay(source, engine="mesa", workers=1).to_dict(), figures)


@pytest.mark.parametrize(("file", "name"), SCENARIOS)
def test_a_scenario_means_the_same_market(stored, file, name):
    folder, written = (stored / file).parent, read(stored / file)[name]
    (folder / f"{name}.toml").write_text(tomli_w.dumps(written), "utf-8")
    resolved = read(folder / "results" / f"{name}.json")["scenario"]
    for key in resolved.get("audit", {}).keys() - written.get("audit", {}).keys():
        del resolved["audit"][key]  # an audit's defaults may change
    assert_opens_as(folder / f"{name}.toml", resolved)


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_opens_whole_with_the_witnesses_inside_it(stored, name):
    result = read(stored / name)
    assert_opens_as(stored / name, result["scenario"])
    for point in points(result):
        for verdict in point.get("verdicts", {}).values():
            for witness in filter(None, (verdict["witness"], verdict["smallest"])):
                assert_opens_as(witness, witness)


@pytest.mark.parametrize("name", WITNESSES)
def test_a_witness_opens_whole_and_replays_to_the_same_gain(stored, name):
    file = stored / name
    broken, _, form = file.stem.removeprefix("witness-").partition("-")
    audit = read(file.parents[2] / "results" / f"{file.parent.name}.json")
    assert_opens_as(file, audit["verdicts"][broken][form or "witness"])
    assert_replays_as(file, read(file.with_suffix(".json")))


@pytest.mark.slow
@pytest.mark.parametrize("name", WITNESSES)
def test_the_audit_of_a_witness_shows_its_violation(stored, name):
    broken = tomllib.loads((stored / name).read_text("utf-8"))["witness"]["property"]
    assert truthlab.audit(stored / name).to_dict()["verdicts"][broken]["status"] == "violated"


@pytest.mark.parametrize("name", results_where(lambda result: result["verb"] == "replay"))
def test_a_replay_meets_the_same_rewards_coins_and_prices(stored, name):
    assert_replays_as(stored / name, read(stored / name))


@pytest.mark.parametrize("name", results_where(lambda x: x["verb"] in FIGURES and is_on_fixed_rewards(x)))
def test_a_job_on_fixed_rewards_gives_the_same_figures(stored, name):
    then = read(stored / name)
    now = getattr(truthlab, then["verb"])(stored / name, engine="mesa", workers=1).to_dict()
    for before, after in zip(points(then), points(now), strict=True):
        assert not changes(before, after, FIGURES[then["verb"]])


@pytest.mark.parametrize("name", ["ads-run", "crowd-compare", "grid-game"])
@pytest.mark.integration
def test_the_compiled_engine_gives_them_too(stored, name):
    then = read(file := stored / "9a21ba4" / "results" / f"{name}.json")
    now = getattr(truthlab, then["verb"])(file, engine="compiled").to_dict()
    assert not changes(then, now, FIGURES[then["verb"]])


def test_types_are_drawn_again_as_they_were(stored):
    file = stored / "9a21ba4/results/seed-redrawn-types.json"
    assert not changes(read(file), truthlab.run(file, engine="mesa").to_dict(), ["bids*"])


@pytest.mark.parametrize("name", names("starters/*.toml"))
def test_a_starter_plays_as_it_did(stored, name):
    file = stored / name
    then, written = read(file.with_suffix(".json")), tomllib.loads(file.read_text("utf-8"))
    fixed = {key: then["scenario"][key] for key in ("rounds", "rewards")}
    file.with_suffix(".fixed.toml").write_text(tomli_w.dumps(written | fixed), "utf-8")
    now = truthlab.run(file.with_suffix(".fixed.toml"), engine="mesa").to_dict()
    assert not changes(then, now, FIGURES["run"])


@pytest.mark.parametrize("seed", [7, 8], ids=["its own job", "another job"])
def test_a_checkpoint_that_was_left_behind_is_never_misread(tmp_path, seed):
    shutil.copytree(STORED / "9a21ba4/interrupted", tmp_path, dirs_exist_ok=True)
    assert list(tmp_path.glob(".checkpoint/*.part"))
    sweep = tomllib.loads((tmp_path / "sweep.toml").read_text("utf-8")) | {"seed": seed}
    assert truthlab.run(sweep, checkpoint=tmp_path).to_dict() == truthlab.run(sweep).to_dict()
