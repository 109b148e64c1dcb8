"""Expands populations into single agents, draws their types, and checks each agent."""

from typing import Any

from truthlab.errors import ScenarioError, suggest
from truthlab.markets.streams import Purpose, child, stream, uniform
from truthlab.scenarios.catalogue import Catalogue
from truthlab.scenarios.data.paths import with_full_paths
from truthlab.scenarios.data.recorded import agents_in_file, filled_from_file
from truthlab.scenarios.messages import agent_key, validated
from truthlab.scenarios.schema import MAX_AGENTS, MAX_AMOUNT, AgentSpec, Drift, RewardsSpec, Spec
from truthlab.strategies.drawn import Drawn

DRAWABLE = ("value", "cost", "rate", "continuation", "budget")
MAX_POISSON_RATE = 500


def expand(spec: Spec, catalogue: Catalogue) -> Spec:
    """The same scenario with one entry per agent, plain numbers in it, and files named in full."""
    spec = spec.but(rewards=_with_full_paths(spec.rewards, catalogue))
    in_file = _unlisted_in_file(spec, catalogue)
    if sum(len(in_file) if entry.from_file else entry.count or 1 for entry in spec.agents) > MAX_AGENTS:
        raise ScenarioError("agents", f"there are more than {MAX_AGENTS}; use fewer")
    agents: list[AgentSpec] = []
    members: dict[str, list[str]] = {}  # whom each name stands for
    for entry in (_cut_off(each, spec) for each in spec.agents):
        _check(entry, spec)
        numbered = [f"{entry.name}-{n}" for n in range(1, (entry.count or 0) + 1)]
        numbered = in_file if entry.from_file else numbered
        for name in (entry.name, *numbered):
            if name in members:
                raise ScenarioError(agent_key(name, "name"), "two agents have it; rename one")
            members[name] = [name]
        members[entry.name] = numbered or [entry.name]
        for name in members[entry.name]:
            key = child(stream(spec.seed, Purpose.TYPES), len(agents))
            drawn = {
                field: _draw(getattr(entry, field), uniform(key, position))
                for position, field in enumerate(DRAWABLE)
            }
            drawn["weights"] = _weights(entry, spec, key)
            law = getattr(entry, type_key(spec.market))
            drawn["prior"] = law if isinstance(law, Drawn) else entry.prior
            drawn["redraw"] = law if entry.redraw is True else entry.redraw or None
            drawn["ranges"] = _ranges(entry) if spec.audit.market == "worst" else entry.ranges
            agents.append(entry.but(name=name, count=None, from_file=None, **drawn))
            _check(agents[-1], spec)

    _check_owners(agents)
    names = [agent.name for agent in agents]
    deviators = names
    if spec.audit.agents:
        _check_names(spec.audit.agents, list(members), "audit.agents")
        deviators = list(dict.fromkeys(n for name in spec.audit.agents for n in members[name]))
    if spec.compare:
        _check_players([spec.compare.agent, *spec.compare.partners], names, "compare.agent")
    if spec.game:
        _check_players(list(spec.game.agents), names, "game.agents")
    audit = spec.audit.but(agents=tuple(deviators))
    spec = spec.but(agents=tuple(agents), audit=audit)
    return filled_from_file(spec, type_key(spec.market), catalogue)


def _with_full_paths(rewards: RewardsSpec, catalogue: Catalogue) -> RewardsSpec:
    if (context := rewards.context) and context.basis:
        name, _ = catalogue.function(context.basis, "rewards.context.basis")
        rewards = rewards.but(context=context.but(basis=name))
    return with_full_paths(rewards, catalogue)


def _unlisted_in_file(spec: Spec, catalogue: Catalogue) -> list[str]:
    """The agents that an entry with `from_file` stands for."""
    entries = [entry for entry in spec.agents if entry.from_file]
    if not entries:
        return []
    key = agent_key(entries[-1].name, "from_file")
    if not spec.rewards.file or len(entries) > 1 or entries[0].count:
        raise ScenarioError(key, "needs rewards.file, and goes on one entry only, in place of `count`")
    for own, column in ((type_key(spec.market), spec.rewards.type), ("rate", spec.rewards.trials)):
        if column and getattr(entries[0], own) is not None:
            raise ScenarioError(agent_key(entries[0].name, own), f"comes from column {column!r}; remove it")
    listed = {entry.name for entry in spec.agents if not entry.from_file}
    names = agents_in_file(spec.rewards, listed, catalogue)
    if not names:
        raise ScenarioError(key, "every agent of the file is listed already; remove this entry")
    for name in names:
        validated(AgentSpec, {"name": name}, agent_key(name, "from_file"))
    return names


def _cut_off(entry: AgentSpec, spec: Spec) -> AgentSpec:
    """A lognormal type stays in the bid range, and a chance below 1."""
    ends = dict.fromkeys((type_key(spec.market), "prior", "redraw"), spec.bid_range)
    ends |= {"rate": (0.0, 1.0)} if spec.rewards.distribution.name == "bernoulli" else {}
    laws = ((key, law) for key in ends if isinstance(law := getattr(entry, key), Drawn))
    return entry.but(
        **{
            key: law.model_copy(update={"within": law.within or ends[key]})
            for key, law in laws
            if law.lognormal
        }
    )


def _weights(entry: AgentSpec, spec: Spec, key: int) -> Any:
    laws = entry.weights
    if isinstance(laws, Drawn):
        laws = (laws,) * (spec.rewards.context.dimensions if spec.rewards.context else 1)
    return laws and tuple(
        _draw(law, uniform(key, position)) for position, law in enumerate(laws, len(DRAWABLE))
    )


def _check_owners(agents: list[AgentSpec]) -> None:
    first: dict[str | None, AgentSpec] = {}
    for agent in (each for each in agents if each.owner):
        other = first.setdefault(agent.owner, agent)
        if (agent.objective == "value") != (other.objective == "value"):
            problem = f"differs from that of {other.name!r}, and {agent.owner!r} owns both"
            raise ScenarioError(agent_key(agent.name, "objective"), f"{problem}; give them one objective")


def _ranges(entry: AgentSpec) -> dict[Any, Drawn] | None:
    laws = {key: getattr(entry, key) for key in ("value", "cost", "rate", "budget")}
    return {
        **(entry.ranges or {}),
        **{key: law for key, law in laws.items() if isinstance(law, Drawn)},
    } or None


def type_key(market: str) -> str:
    return "value" if market == "ads" else "cost"


def _draw(number: Any, quantile: float) -> Any:
    return float(number.at(quantile)) if isinstance(number, Drawn) else number


def _check_players(given: list[str], known: list[str], key: str) -> None:
    _check_names(given, known, key)
    if len(set(given)) < len(given):
        raise ScenarioError(key, "an agent is named twice; name each once")


def _check_names(given: Any, known: list[str], key: str) -> None:
    for name in set(given) - set(known):
        raise ScenarioError(key, f"no agent is called {name!r}; {suggest(name, known)}")


def _check(agent: AgentSpec, spec: Spec) -> None:
    def refuse(key: str, problem: str) -> ScenarioError:
        return ScenarioError(agent_key(agent.name, key), problem)

    def check_range(key: str, low: float, high: float, cure: str) -> None:
        number = getattr(agent, key)
        for end in number.ends if isinstance(number, Drawn | Drift) else (number,):
            if end is not None and not low <= end <= high:
                raise refuse(key, f"is {end:g}, outside [{low:g}, {high:g}]; {cure}")

    own, other = ("value", "cost") if spec.market == "ads" else ("cost", "value")
    if getattr(agent, other) is not None:
        raise refuse(other, f'agents in the market "{spec.market}" have a `{own}`; rename the key')
    if agent.objective and spec.market != "ads":
        raise refuse("objective", "is an advertiser's, and a seller is after profit; remove it")
    if getattr(agent, own) is None and not spec.rewards.type:
        raise refuse(own, "is missing; add it")
    check_range(own, *spec.bid_range, "change it, or widen bid_range")
    check_range("prior", *spec.bid_range, "change it, or widen bid_range")
    if agent.redraw is True and not isinstance(getattr(agent, own), Drawn):
        raise refuse("redraw", f"needs a `{own}` that is drawn, such as {{ uniform = [0, 1] }}")
    if agent.redraw:
        law = getattr(agent, own) if agent.redraw is True else agent.redraw
        low, high = law.ends or (0, 1)
        if low < spec.bid_range[0] or high > spec.bid_range[1]:
            raise refuse("redraw", "can draw a type outside bid_range; narrow it, or widen the range")
    check_range("budget", 0, MAX_AMOUNT, "write an amount of money")
    check_range("continuation", 0.01, 1, "write the chance that a reader goes on past this ad")

    rewards = spec.rewards
    if rewards.context:
        if agent.rate is not None:
            raise refuse("rate", "with a context, rates come from `weights`; remove it")
        if agent.weights is None:
            raise refuse("weights", "is missing; give one for each feature of the context")
    elif agent.weights:
        raise refuse("weights", "need a context; add rewards.context, or give a `rate`")
    elif agent.rate is None and rewards.rows is None and not rewards.file:
        raise refuse("rate", "is missing; add it, or give the rewards in rewards.rows or rewards.file")
    low, high, cure = {
        "bernoulli": (0, 1, "write it as a chance, such as 0.3 for 30%"),
        "normal": (-MAX_AMOUNT, MAX_AMOUNT, "rescale the rewards"),
        "poisson": (0, MAX_POISSON_RATE, "write a mean count, or use normal rewards"),
        "exponential": (0, MAX_AMOUNT, "write a positive mean"),
    }[rewards.distribution.name]
    check_range("rate", low, high, cure)
