import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from itertools import count

from labd.model import clock
from labd.model.live import Buckets
from labd.model.records import ServedBench
from labd.model.result import Result
from labd.queries.buckets import buckets
from labd.queries.progress import describe_benches
from labd.store import benches, live
from labd.store.database import Database, StoreError, Transaction

_POLL_S = 0.1
_POLLS_PER_STATUS = 5
_MOST_POLLS_BEHIND = 300
_FINEST_S, _MOST_POINTS = 0.02, 2000
_KEEPALIVE = b":\n\n"

Ids = tuple[int, int]
"""Of the last chunk and the last marker that were sent."""

_Viewer = asyncio.Queue[bytes | None]
_log = logging.getLogger("labd")


class _SamplesEvent(Buckets):
    bench: str


class LiveHub:
    """Feeds the live stream. It reads the store once for all viewers, and none of them can hold the others up."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._viewers: dict[_Viewer, str | None] = {}
        """Each with the bench that it watches, or None for all."""
        self._sent: dict[str, Ids] = {}
        self._turn = asyncio.Lock()
        self._closed = False

    async def watch(self, bench: str | None, history_s: float) -> AsyncIterator[bytes]:
        viewer = _Viewer()
        try:
            async with self._turn:
                await self._poll(with_status=False)
                self._viewers[viewer] = bench
                sent = dict(self._sent)
            yield await asyncio.to_thread(self._opening, bench, sent, history_s)
            while not self._closed and (events := await viewer.get()):
                yield events
        except StoreError as error:
            _log.warning("%s", error)
        finally:
            self._viewers.pop(viewer, None)

    async def keep_polling(self) -> None:
        for number in count():
            await asyncio.sleep(_POLL_S)
            if self._viewers:
                # While the store is away nothing is sent, which viewers show as stale.
                with suppress(StoreError):
                    async with self._turn:
                        await self._poll(with_status=number % _POLLS_PER_STATUS == 0)

    def close(self) -> None:
        self._closed = True
        for viewer in list(self._viewers):
            self._drop(viewer)

    async def _poll(self, *, with_status: bool) -> None:
        news, self._sent = await asyncio.to_thread(self._news, self._sent if self._viewers else {}, with_status)
        everything = b"".join(news.values())
        for viewer, bench in list(self._viewers.items()):
            events = everything if bench is None else news.get(bench, b"")
            if viewer.qsize() > _MOST_POLLS_BEHIND:
                self._drop(viewer)
            elif events or with_status:
                viewer.put_nowait(events or _KEEPALIVE)

    def _drop(self, viewer: _Viewer) -> None:
        self._viewers.pop(viewer, None)
        while not viewer.empty():
            viewer.get_nowait()
        viewer.put_nowait(None)

    def _news(self, sent: dict[str, Ids], with_status: bool) -> tuple[dict[str, bytes], dict[str, Ids]]:
        since = clock.now() - clock.nanoseconds(live.KEPT_S)
        with self._db.reading() as tx:
            served = benches.served(tx)
            news = _statuses(tx) if with_status else {}
            newest = {name: live.newest_ids(tx, name) for name in served}
            for name, bench in served.items():
                if (after := sent.get(name, newest[name])) != newest[name]:
                    news[name] = news.get(name, b"") + b"".join(_stored_events(tx, bench, after, newest[name], since))
        return news, newest

    def _opening(self, wanted: str | None, sent: dict[str, Ids], history_s: float) -> bytes:
        since = clock.now() - clock.nanoseconds(history_s)
        events = [_KEEPALIVE]
        with self._db.reading() as tx:
            statuses = _statuses(tx)
            for name, bench in benches.served(tx).items():
                if wanted in (None, name):
                    events += [statuses[name], *_stored_events(tx, bench, (0, 0), sent.get(name, (0, 0)), since)]
        return b"".join(events)


def _statuses(tx: Transaction) -> dict[str, bytes]:
    return {bench.name: _event("status", bench) for bench in describe_benches(tx)}


def _stored_events(tx: Transaction, bench: ServedBench, after: Ids, up_to: Ids, since: int) -> Iterator[bytes]:
    for channel in (each.channel for each in bench.report.watched):
        if extent := live.extent(tx, bench.name, channel.name, after[0], up_to[0], since):
            first_id, start, end = extent
            points = min(int((end - start) / clock.nanoseconds(_FINEST_S)) + 1, _MOST_POINTS)
            pieces = live.skim(tx, bench.name, channel.name, (first_id, up_to[0]), start, end, points)
            found = buckets(pieces, channel, start, end, points, origin=clock.nanoseconds(channel.lag_s))
            yield _event("samples", _SamplesEvent(bench=bench.name, **dict(found)))
    for marker in live.span_markers(tx, bench.name, after[1], up_to[1], since):
        yield _event("marker", marker)


def _event(kind: str, data: Result) -> bytes:
    return f"event: {kind}\ndata: {data.model_dump_json()}\n\n".encode()
