"""Records as SQLite tables, in format 2, which docs/store.md specifies. Format 1 is read and upgraded."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from sqlite3 import Connection, Row
from typing import Any

from ..lookup.sources import digest
from ..rules import Rules
from .records import AgentRecord, Dependency, EnvRecord, Instance, Records, Request, RunRecord

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"BCOg")

_SCHEMA = (
    """CREATE TABLE agents (key TEXT PRIMARY KEY, name TEXT, parameters TEXT, fingerprint TEXT,
        builtin INTEGER, used REAL, origin TEXT)""",
    """CREATE TABLE envs (key TEXT PRIMARY KEY, name TEXT, arguments TEXT, track TEXT, dim INTEGER,
        horizon INTEGER, rules TEXT, used REAL, fingerprint TEXT, origin TEXT)""",
    "CREATE TABLE instances (env TEXT REFERENCES envs, seed INTEGER, PRIMARY KEY (env, seed))",
    "CREATE TABLE requests (agent TEXT REFERENCES agents, envs TEXT, seeds TEXT, PRIMARY KEY (agent, envs, seeds))",
    """CREATE TABLE dependencies (owner TEXT, kind TEXT, name TEXT, state TEXT,
        PRIMARY KEY (owner, kind, name, state))""",
    "CREATE TABLE provenance (key TEXT PRIMARY KEY, description TEXT)",
    """CREATE TABLE runs (agent TEXT REFERENCES agents, env TEXT REFERENCES envs, seed INTEGER, status TEXT,
        reason TEXT, figures TEXT, compiled INTEGER, informed INTEGER, pretrained INTEGER, traceback TEXT,
        provenance TEXT REFERENCES provenance, PRIMARY KEY (agent, env, seed))""",
    """CREATE TABLE curves (agent TEXT, env TEXT, seed INTEGER, name TEXT, points BLOB,
        PRIMARY KEY (agent, env, seed, name), FOREIGN KEY (agent, env, seed) REFERENCES runs)""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_RUN_COLUMNS = tuple(name for name in RunRecord._fields if name != "curves")


def version(database: Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def create(database: Connection) -> None:
    """Or upgrade format 1, within the caller's transaction, so that an interruption leaves that whole."""
    records = read(database) if version(database) else Records()
    for table in ("runs", "instances", "provenance", "envs", "agents"):
        database.execute(f"DROP TABLE IF EXISTS {table}")
    for statement in _SCHEMA:
        database.execute(statement)
    add(database, records)


def read(database: Connection, runs_of: Iterable[str] | None = None) -> Records:
    """Every version, with the runs of all agents or of those with the keys `runs_of`."""

    def rows(table: str) -> list[dict[str, Any]]:
        cursor = database.execute(f"SELECT * FROM {table} ORDER BY rowid")
        return [dict(Row(cursor, row)) for row in cursor]

    agents, instances = [AgentRecord(**row) for row in rows("agents")], [Instance(**row) for row in rows("instances")]
    provenance = dict(database.execute("SELECT * FROM provenance"))
    if version(database) == 1:
        envs = [EnvRecord(rules=Rules(queries=row.pop("queries")), **row) for row in rows("envs")]
        return Records(agents, envs, instances, [_run_of_format_1(row, provenance) for row in rows("runs")])
    keys = [agent.key for agent in agents] if runs_of is None else runs_of
    requests = database.execute("SELECT * FROM requests ORDER BY rowid")
    return Records(
        agents,
        [EnvRecord(rules=Rules(**json.loads(row.pop("rules"))), **row) for row in rows("envs")],
        instances,
        [run for key in keys for run in _read_runs(database, key, provenance)],
        [Request(agent, tuple(json.loads(asked)), tuple(json.loads(seeds))) for agent, asked, seeds in requests],
        [Dependency(**row) for row in rows("dependencies")],
    )


def _run_of_format_1(row: dict[str, Any], provenance: dict[str, str]) -> RunRecord:
    """That format had a column for each figure."""
    curve, row["provenance"] = row.pop("curve"), provenance[row["provenance"]]
    return RunRecord(
        **{name: value for name, value in row.items() if name in RunRecord._fields},
        figures={name: value for name, value in row.items() if name not in RunRecord._fields and value is not None},
        curves={"curve": curve} if curve else {},
    )


def _read_runs(database: Connection, agent: str, provenance: dict[str, str]) -> list[RunRecord]:
    curves: defaultdict[tuple[str, int], dict[str, bytes]] = defaultdict(dict)
    for _, env, seed, name, points in database.execute("SELECT * FROM curves WHERE agent = ?", [agent]):
        curves[env, seed][name] = points
    rows = database.execute("SELECT * FROM runs WHERE agent = ?", [agent])
    return [
        RunRecord._make((agent, env, seed, status, reason, _figures(text), curves[env, seed], *rest, provenance[key]))
        for _, env, seed, status, reason, text, *rest, key in rows
    ]


def add(database: Connection, records: Records) -> None:
    """Add what is new, replace only the runs that failed, and give a finished one any further figures."""
    envs = [env._asdict() | {"rules": json.dumps(env.rules.in_force)} for env in records.envs]
    requests = [(each.agent, json.dumps(each.envs), json.dumps(each.seeds)) for each in records.requests]
    provenance = {text: digest(text.encode())[:16] for text in {run.provenance for run in records.runs}}
    database.executemany(_upsert("agents", AgentRecord._fields, "key"), map(AgentRecord._asdict, records.agents))
    database.executemany(_upsert("envs", EnvRecord._fields, "key"), envs)
    database.executemany("INSERT OR IGNORE INTO instances VALUES (?, ?)", records.instances)
    database.executemany("INSERT OR IGNORE INTO requests VALUES (?, ?, ?)", requests)
    database.executemany("INSERT OR IGNORE INTO dependencies VALUES (?, ?, ?, ?)", records.dependencies)
    database.executemany("INSERT OR IGNORE INTO provenance (description, key) VALUES (?, ?)", provenance.items())
    add_run = _upsert("runs", _RUN_COLUMNS, "agent, env, seed") + " WHERE status IN ('failed', 'timeout')"
    for run in records.runs:
        row = run._asdict() | {"figures": _json(run.figures), "provenance": provenance[run.provenance]}
        if database.execute(add_run, row).rowcount or _add_figures(database, run):
            curves = [(*run.key, *curve) for curve in run.curves.items()]
            database.executemany("INSERT OR IGNORE INTO curves VALUES (?, ?, ?, ?, ?)", curves)


def _add_figures(database: Connection, run: RunRecord) -> bool:
    where = "WHERE agent = ? AND env = ? AND seed = ?"
    (text,) = database.execute(f"SELECT figures FROM runs {where}", run.key).fetchone()
    stored = RunRecord(*run.key, "ok", figures=_figures(text))
    if len(figures := stored.with_figures_of(run).figures) == len(stored.figures):
        return False
    database.execute(f"UPDATE runs SET figures = ? {where}", [_json(figures), *run.key])
    return True


def _json(figures: Mapping[str, float]) -> str:
    """Valid JSON, which SQLite can query."""
    text = json.dumps(figures)
    return text.replace(": Infinity", ": 1e999").replace(": -Infinity", ": -1e999").replace(": NaN", ": null")


def _figures(text: str) -> dict[str, float]:
    figures: dict[str, float] = json.loads(text.replace(": null", ": NaN"))
    return figures


def _upsert(table: str, columns: tuple[str, ...], key: str) -> str:
    slots = ", ".join(f":{column}" for column in columns)
    updates = ", ".join(f"{column} = excluded.{column}" for column in columns)
    return f"INSERT INTO {table} VALUES ({slots}) ON CONFLICT ({key}) DO UPDATE SET {updates}"
