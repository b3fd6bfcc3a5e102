"""The benches that daemons serve, as their runners last described them."""

from sqlalchemy import ColumnElement, delete, select, update

from labd.model.live import BenchReport
from labd.model.records import ServedBench
from labd.model.result import serialised
from labd.store.database import Transaction, database_time, upsert
from labd.store.schema import benches

OFFLINE_AFTER_S = 10.0


def publish(tx: Transaction, name: str, host: str, local: bool, variables: dict[str, str], report: BenchReport) -> None:
    row = {
        "host": host,
        "local": local,
        "vars": variables,
        "report": serialised(report),
        "heartbeat": database_time(tx),
    }
    tx.execute(upsert(tx, benches).values(name=name, **row).on_conflict_do_update(index_elements=["name"], set_=row))


def mark_offline(tx: Transaction, name: str) -> None:
    tx.execute(update(benches).where(benches.c.name == name).values(heartbeat=0))


def mark_unservable(tx: Transaction, name: str, cause: str) -> None:
    """Leaves alone a bench that another daemon serves."""
    unserved = update(benches).where(benches.c.name == name, ~_is_online(tx))
    tx.execute(unserved.values(report=serialised(BenchReport(cannot_serve=cause))))


def _is_online(tx: Transaction) -> ColumnElement[bool]:
    return benches.c.heartbeat > database_time(tx) - OFFLINE_AFTER_S


def forget(tx: Transaction, name: str) -> None:
    tx.execute(delete(benches).where(benches.c.name == name))


def served(tx: Transaction) -> dict[str, ServedBench]:
    online = _is_online(tx)
    query = select(benches.c.name, benches.c.host, benches.c.local, benches.c.vars, benches.c.report, online)
    return {
        name: ServedBench(name, host, local, variables, BenchReport.model_validate(report), is_online)
        for name, host, local, variables, report, is_online in tx.execute(query.order_by(benches.c.name))
    }
