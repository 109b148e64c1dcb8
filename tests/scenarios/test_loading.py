"""Reading scenarios: what is accepted, and what each mistake is told."""

import pytest

import truthlab
from tests.helpers import AUCTIONS, inquire, market, run
from truthlab.scenarios.loading import bundled, load
from truthlab.scenarios.schema import PROPERTIES

CLEAN = """market = "ads"
rounds = 10000
[mechanism]
allocation = "explore_then_commit"
[[agents]]
name = "a"
value = 0.8
rate = 0.3
"""


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n\n# A title\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace('"ads"', '" Ads"').replace("explore_then_commit", "Explore-Then-Commit"),
        CLEAN.replace("rounds", "Rounds").replace("[mechanism]", "[MECHANISM]").replace("name", "Name"),
        CLEAN.replace("10000", "1e4"),
        CLEAN.replace("10000", "10_000"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, saved):
    (tmp_path / "clean.toml").write_text(CLEAN)
    (tmp_path / "saved.toml").write_bytes(saved.encode())
    assert load(tmp_path / "saved.toml").to_dict() == load(tmp_path / "clean.toml").to_dict()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8; save it"),
        (CLEAN.replace("0.8", "0,8").encode(), "not valid TOML.*line 7"),
        (CLEAN.replace("= ", "=\xa0").encode(), "line 1.*replace the no-break space"),
        (CLEAN.replace('"', "\u201c").encode(), "line 1.*replace the left double quotation mark"),
        (b"", "market: is missing"),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, content, message):
    (tmp_path / "s.toml").write_bytes(content)
    with pytest.raises(truthlab.ScenarioError, match=f"s.toml: .*{message}"):
        load(tmp_path / "s.toml")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("ruonds=5", "ruonds: unknown key; did you mean 'rounds'"),
        ("agents.a.vlaue=5", r"agents\['a'\].vlaue: unknown key; did you mean 'value'"),
        ("mechanism.epsilon=0.2", 'An option goes beside the name: allocation = { name = "...", epsilon ='),
        ("mechanism.allocation.clok=1", "mechanism.allocation.clok: unknown key; did you mean 'clock'"),
        ("mechanism.allocation='1+1'", "'1\\+1' is an unknown name; choose from known_rates"),
        ("mechanism.allocation=ucb", "did you mean 'ucb1'"),
        ("mechanism.allocation=gone.py:f", "there is no file"),
        ("mechanism.payment={name='resampling',mu=1}", "mechanism.payment.mu: is 1; make it less than 1"),
        ("mechanism.allocation.slots=[0.5,1]", "slots: list prominences that start at 1"),
        ("market=adds", "market: 'adds' is unknown; did you mean 'ads'"),
        ("market=crowd", r"agents\['a'\].value: .* have a `cost`"),
        ("reward_value=2", "reward_value: is for crowd and grid"),
        ("rounds=0", "rounds: is 0; make it at least 1"),
        ("rounds=2.5", "rounds: is 2.5; write a whole number"),
        ("rounds=true", "rounds: write a number"),
        ("rounds=1e12", "rounds: .*make it at most 10000000"),
        ("realizations=0", "realizations: is 0"),
        ("agents=[]", "agents: has too few entries"),
        ("agents.a.count=1e9", r"agents\['a'\].count: .*at most"),
        ("agents.a.rate=30", r"agents\['a'\].rate: is 30, outside \[0, 1\]; write it as a chance"),
        ("agents.a.rate=nan", r"agents\['a'\].rate: is nan; write a finite number"),
        ("agents.b.value=1.5", r"agents\['b'\].value: is 1.5, outside \[0, 1\]; .*bid_range"),
        ("agents.b.value={uniform=[0,2]}", r"agents\['b'\].value: is 2, outside"),
        ("agents.b.name=a", r"agents\['a'\].name: two agents have it"),
        ('agents.b.name="x\\u001b[31m"', "no control characters"),
        ("agents.b.strategy=shade", r"agents\['b'\].strategy.factor: is missing"),
        ("agents.b.strategy={name='fixed',bid=2}", "2 is outside bid_range"),
        ("agents.z.rate=1", "there is no entry 'z'"),
        ("bid_range=[1,0]", "bid_range: write"),
        ("audit.bids=[]", "audit.bids: has too few entries"),
        ("audit.bids=0.5", "audit.bids: write a list of bids, a count"),
        ("audit.bids=[1.5]", "audit.bids: 1.5 is outside bid_range"),
        ("audit.agents=[]", "audit.agents: has too few entries"),
        ("audit.agents=['A']", "no agent is called 'A'; did you mean 'a'"),
        ("audit.confidence=95", "audit.confidence: is 95; make it less than 1"),
        ("rewards.rows=['0101']", "has 1 rows for 2 agents"),
        ("rewards.rows=['0101','010']", r"rewards.rows\['b'\]: has 3 rewards for 4 rounds"),
        ("rewards.rows=['0101','0102']", "only 0 and 1"),
        ("rewards.rows=['0101',[0,1,2,0]]", "reward 3 is 2, which bernoulli rewards never are"),
        ("rewards.distribution=normal", "need an sd"),
        ("rounds", "write it as key=value"),
    ],
)
def test_a_mistake_is_told_its_key_and_its_cure(setting, message):
    with pytest.raises(truthlab.ScenarioError, match=f"^scenario: .*{message}"):
        load(market(rounds=4), [setting])


def test_a_grid_needs_a_reward_worth_the_highest_bid():
    with pytest.raises(truthlab.ScenarioError, match="reward_value: is below the top of bid_range"):
        load(market(kind="grid", reward_value=0.5))


def test_a_population_is_drawn_once_from_the_seed():
    scenario = market(audit={"agents": ["rival"]})
    scenario["agents"].append(
        {"name": "rival", "count": 400, "value": {"uniform": [0.2, 0.9]}, "rate": {"beta": [2, 8]}}
    )
    loaded = load(scenario)
    assert loaded.names[2:4] == ["rival-1", "rival-2"]
    assert loaded.deviators == list(range(2, 402))
    assert 0.2 <= loaded.types[2:].min() < 0.22 < 0.88 < loaded.types[2:].max() <= 0.9
    assert loaded.rates[2:].mean() == pytest.approx(0.2, abs=0.02)
    assert (
        load(scenario).to_dict() == loaded.to_dict() != load(scenario | {"seed": 1}).to_dict() | {"seed": 0}
    )


@pytest.mark.integration
def test_the_scenario_in_a_result_gives_the_same_result():
    scenario = market("ucb1", "resampling")
    scenario["agents"].append({"name": "rival", "count": 3, "value": {"uniform": [0, 1]}, "rate": 0.5})
    result = run(scenario)
    assert run(result["scenario"]) == result


@pytest.mark.parametrize("name", bundled())
def test_a_bundled_scenario_says_what_to_expect_and_survives_a_round_trip(name):
    assert bundled()[name].read_text().startswith("# ")
    assert truthlab.load(truthlab.load(name).to_dict()).to_dict() == truthlab.load(name).to_dict()


@pytest.mark.slow
@pytest.mark.parametrize("name", AUCTIONS)
def test_a_bundled_scenario_shows_what_its_mechanism_claims(name):
    changes = {
        "learning-first-price": ["agents.0.strategy=truthful"],  # an audit refuses rivals that learn
        "rebidding": [f"audit.properties={list(PROPERTIES)}"],
    }
    bid_audit = inquire(load(name, changes.get(name, [])))
    claims = bid_audit.scenario.mechanism.claims(bid_audit.scenario.terms)
    if name == "rebidding":  # its point is a market so short that no fixed bid pays on average
        claims["stochastic_ic"] = True
    for prop, claim in claims.items():
        if prop in PROPERTIES and (claim or (claim is False and prop.endswith("_ic"))):
            assert bool(bid_audit.proof(prop)) != claim, prop
