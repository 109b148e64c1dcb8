"""The commands and their arguments."""

import json
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from truthlab.analysis import steps
from truthlab.api import verbs
from truthlab.api.performing import LIMITED, load_for, perform
from truthlab.api.results import Result, inputs_of
from truthlab.cli import display, starters
from truthlab.errors import ScenarioError
from truthlab.jobs import checkpoints
from truthlab.mechanisms.parts import spelled_plainly
from truthlab.report import requirements
from truthlab.report.formats import plot_formats
from truthlab.report.ownership import Listing
from truthlab.report.views.decision import Invocation
from truthlab.scenarios.json_schema import json_schema
from truthlab.scenarios.loading import load_screening
from truthlab.scenarios.sweep import Sweep

app = typer.Typer(
    help="Can a participant gain by lying to this learning auction?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Source = Annotated[
    str,
    typer.Argument(
        metavar="SCENARIO", help="A path, a bundled name, or a mechanism alone, as file.py:Class."
    ),
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write the result, tables and plots here.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a key of the scenario.")
]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Cores to use; all by default.")]
Engine = Annotated[str, typer.Option(metavar="auto|mesa|compiled", help="The engine to play on.")]
Plots = Annotated[
    str, typer.Option(metavar="png,svg,pdf", help="The formats of the plots in --out, or none.")
]
Latex = Annotated[bool, typer.Option("--latex", help="Also write tables and the smallest witness as LaTeX.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Play on this Dask cluster.")]
Seconds = Annotated[
    float | None, typer.Option(metavar="N", help="Stop sampling after so long, with what is known by then.")
]
Require = Annotated[
    list[str] | None,
    typer.Option(metavar="PROPERTY,...", help="Exit with 1 if any is violated, undecided or not applicable."),
]
Of = Annotated[
    str | None, typer.Option(metavar="PROPERTY", help="Audit the scenario first, and replay this witness.")
]
INTERRUPTED = 130
SHORT = ("screen", "replay")  # jobs that have no parts to share out or save


def _add_job(verb: str, summary: str) -> None:
    def command(
        scenario: Source,
        out: Out = None,
        as_json: Json = False,
        settings: Settings = None,
        workers: Workers = None,
        engine: Engine = "auto",
        plots: Plots = "png",
        latex: Latex = False,
        scheduler: Scheduler = None,
        seconds: Seconds = None,
        require: Require = None,
        of: Of = None,
    ) -> None:
        if seconds and verb not in LIMITED:
            raise ScenarioError("--seconds", f"`{verb}` plays all its realizations; lower those instead")
        required = requirements.parse(require) if require else []
        formats, engine = plot_formats(plots, "--plots"), spelled_plainly(engine)
        if latex and not out:
            raise ScenarioError("--latex", "writes files; add --out DIR")
        display.check_writable(out)
        folder = out and out.absolute()
        interrupts: list[int] = []
        with chdir(Path.cwd()), display.working():  # which comes back from wherever a user's code goes
            loaded = _load(verb, scenario, settings or [], seconds)
            if of:
                loaded = _witness(loaded, of, workers, engine)
            if verb == "audit":
                loaded = requirements.including(loaded, required, stops=not out)
            is_sweep = isinstance(loaded, Sweep)
            if folder:
                with display.writing("--out", folder):
                    Listing(folder, verb, inputs_of(loaded)).check_ahead(is_sweep, formats, latex)
            if verb in SHORT:
                result: Result = getattr(verbs, verb)(loaded, workers=workers, engine=engine)
            else:
                with nullcontext() if is_sweep else _first_interrupt_heeded(interrupts):
                    result = perform(verb, loaded, workers, engine, scheduler, folder)
        words = [scenario, *(word for each in settings or () for word in ("--set", each))]
        display.deliver(result, out, as_json, formats, latex, Invocation(words, str(out) if out else None))
        if interrupts:
            raise typer.Exit(INTERRUPTED)
        if folder and verb not in SHORT:
            checkpoints.remove(folder)
        if required:
            _exit_if_unmet(result, required)

    # Typer reads a command's options from its signature, so those that this job lacks are taken out.
    takes = {
        "scheduler": verb not in SHORT,
        "seconds": verb not in SHORT,
        "require": verb == "audit",
        "of": verb == "replay",
    }
    options = [each for name, each in signature(command).parameters.items() if takes.get(name, True)]
    command.__signature__ = Signature(options)  # type: ignore[attr-defined]
    app.command(verb, help=summary)(command)


def _load(verb: str, scenario: str, settings: list[str], seconds: float | None) -> Any:
    if seconds is not None:  # it takes the place of the steps at which an earlier result was cut short
        settings = [*settings, f"audit.seconds={seconds}", "audit.steps=0", "audit.looks=[]"]
    return load_screening(scenario, settings) if verb == "screen" else load_for(verb, scenario, settings)


def _witness(scenario: Any, of: str, workers: int | None, engine: str) -> Any:
    name, *_ = requirements.parse(of)
    audit = perform("audit", requirements.including(scenario, [name]), workers, engine, None, None)
    verdict = audit.to_dict()["verdicts"][name]
    if not verdict["witness"]:
        raise ScenarioError("--of", f"{name} is {verdict['status']}, so there is nothing to replay")
    return load_for("replay", verdict["witness"])


@contextmanager
def _first_interrupt_heeded(heeded: list[int]) -> Iterator[None]:
    """Ctrl-C ends a job's steps, so that it writes what it has. A second one ends the job."""

    def handle(number: int, _: Any) -> None:
        if not steps.current().interrupt():
            raise KeyboardInterrupt
        heeded.append(number)

    before = signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _exit_if_unmet(result: Result, required: list[str]) -> None:
    unmet = requirements.unmet(result.to_dict(), required)
    if failures := ", ".join(f"{name} is {how}" for name, _, how in unmet):
        advice = next((verdict["to_decide"] for _, verdict, _ in unmet if verdict["to_decide"]), None)
        why = f": {advice['reason']}. {advice['cure']}" if advice else ""
        print(f"truthlab: required, but {failures}{why}", file=sys.stderr)
        raise typer.Exit(1)


_add_job("run", "Play a scenario: payoffs, welfare, revenue, regret.")
_add_job("audit", "Look for lies that pay: verdicts, witnesses, deviation-gain plots.")
_add_job("compare", "Compare the payoffs of strategies, each paired with the truth.")
_add_job("game", "Play every profile over a set of strategies, and find the equilibria.")
_add_job("regret", "Measure how regret, and with regret.audit=true the gain from lying, grow with T.")
_add_job("screen", "Find a near-best arm, paying per reward.")
_add_job("replay", "Play a witness round by round, with the truth and with the lie.")


@app.command()
def serve(
    scenario: Source,
    settings: Settings = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", help="The port to listen on.")] = 8765,
) -> None:
    """Watch a truthful and a lying market side by side, in the browser."""
    from truthlab import dashboard

    dashboard.serve(scenario, settings or (), host, port)


@app.command()
def schema() -> None:
    """Print a JSON Schema of scenario files, with which editors complete and check them."""
    print(json.dumps(json_schema(), indent=2))


@app.command("list")
def list_built_ins() -> None:
    """Show the built-in rules, payments, strategies and scenarios."""
    display.list_built_ins()


@app.command()
def claims(
    rules: Annotated[list[str] | None, typer.Argument(help="Allocation rules; all by default.")] = None,
    workers: Workers = None,
) -> None:
    """Audit the built-in mechanisms, and print their claims beside the findings, in Markdown."""
    with display.working():
        page = verbs.claims_page(rules, workers)
    print(page, end="")


@app.command()
def new(
    kind: Annotated[str, typer.Argument(help=f"One of {', '.join(starters.KINDS)}.")] = "scenario",
    path: Annotated[
        Path | None, typer.Argument(help="The file to write; named after the kind by default.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Write a scenario for this data file.")
    ] = None,
    settings: Settings = None,
) -> None:
    """Write a starter scenario, or a plug-in with a scenario that uses it."""
    files = starters.write(kind, path, data, settings or ())
    print(f"Wrote {' and '.join(map(str, files))}. Try: truthlab audit {shlex.quote(str(files[-1]))}")
