"""Small files, and the scenarios that read them."""

import openpyxl

import truthlab
from tests.helpers import ROOT, market
from truthlab.cli import starters

DATA = ROOT.parent / "shared" / "data"
CLEAN = "task,worker,correct\nt2,a,1\nt2,b,0\nt1,b,1\nt1,a,0.5\nt3,a,0\nt3,b,1\n"
TABLE = [[1, 0.5, 0], [0, 1, 1]]
EVERYONE = [{"name": "everyone", "from_file": True, "cost": 0.5}]


def written(folder, content, name="answers.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def on_file(path, rounds=3, agents=EVERYONE, **rewards):
    return market(kind="crowd", rounds=rounds, agents=agents, rewards={"file": path, **rewards})


def scenario_of(folder, content, name="answers.csv", rounds=3, **rewards):
    columns = {"agent": "worker", "reward": "correct", "round": "task"}
    agents = [{"name": "a", "cost": 0.2}, {"name": "b", "cost": 0.4}]
    return on_file(written(folder, content, name), rounds, agents, **columns | rewards)


def table_of(*arguments, **options):
    return truthlab.load(scenario_of(*arguments, **options)).table.tolist()


def rows_of(scenario):
    loaded = truthlab.load(scenario)
    return dict(zip(loaded.names, loaded.table.tolist(), strict=True))


def account_of(scenario):
    return truthlab.Result("run", truthlab.load(scenario), {}).to_dict()["data"]


def notes_of(scenario):
    return " ".join(account_of(scenario)["notes"])


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def started(folder, file, *settings):
    """The scenario that `new scenario --from` writes."""
    (folder / "market.toml").unlink(missing_ok=True)
    return starters.write("scenario", folder / "market.toml", file, settings)[0]


def agents_in(account):
    """Each agent's count, and the sum of its rewards."""
    return {
        each["name"]: (each["count"], round(each["count"] * each["mean"], 6)) for each in account["agents"]
    }
