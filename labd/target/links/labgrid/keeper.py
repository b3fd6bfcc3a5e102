"""Holds a labgrid place until its input ends, as it does however labd ends, and then gives the place back.

It is a script for labgrid's own Python, so it imports nothing of labd. Its arguments are the coordinator and the place.
It answers each line of JSON with another, and its last line may say why it has `ended`.
"""

import asyncio
import getpass
import io
import json
import os
import queue
import re
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout, suppress
from typing import Any, TextIO, cast

import grpc
from labgrid.remote.client import ServerError, UserError, start_session
from labgrid.remote.common import ReservationState
from labgrid.remote.generated import labgrid_coordinator_pb2 as messages
from labgrid.remote.generated.labgrid_coordinator_pb2_grpc import CoordinatorStub
from labgrid.resource import NetworkSerialPort
from labgrid.util.proxy import proxymanager

assert sys.platform != "win32"

_LOOK_EVERY_S = 0.2
_CALL_S = 60
_LAST_SWITCHING_S = 5
_GIVE_BACK_S = 3600
"""How long a coordinator that is out of reach is waited for."""

Answer = dict[str, Any]


class Lost(Exception):
    """The place is no longer held, or that cannot be known."""


class Keeper:
    def __init__(self, coordinator: str, name: str) -> None:
        self._name, self._token, self._has_asked, self._holder = name, "", False, ""
        self.is_switching = False
        # A name of its own tells labd's hold from the user's, and from that of a keeper that was killed.
        user = os.environ.get("LG_USERNAME") or getpass.getuser()
        os.environ["LG_USERNAME"] = f"{user}+labd-{os.getpid()}"
        self._session = start_session(coordinator)
        host = self._session.gethostname()
        self._user, self._self = f"{host}/{user}", f"{host}/{os.environ['LG_USERNAME']}"
        os.environ["LG_USERNAME"] = user

    def take(self) -> Answer:
        """Takes one step in the coordinator's own queue, and says what it is `waiting` for, if anything."""
        place = self._place()
        if place is None:
            return {"places": sorted(self._session.places)}
        if self._is_abandoned(place.acquired):
            self._call("ReleasePlace", placename=self._name, fromuser=place.acquired)
        is_the_users = place.acquired == self._user
        if not is_the_users and (awaited := self._acquire(place)):
            return {"waiting": awaited}
        self._holder = self._user if is_the_users else self._self
        self._leave_queue()
        return {}

    def resources(self) -> Answer:
        """The consoles and SSH servers, by name. An exporter gives a console a new port each time it starts it."""
        found: Answer = {"consoles": {}, "servers": {}}
        for (name, kind), entry in self._session.get_target_resources(self._place()).items():
            if kind == "NetworkService":
                found["servers"][name] = entry.args
            elif kind == "NetworkSerialPort":
                port = NetworkSerialPort(None, name, **entry.args)
                port.extra = entry.extra
                host, number = proxymanager.get_host_and_port(port) if entry.avail and port.port else (None, None)
                found["consoles"][name] = {"host": host, "port": number, "speed": port.speed, "protocol": port.protocol}
        return found

    def power(self, action: str, name: str | None) -> Answer:
        """As `labgrid-client power` does it, which picks the driver."""
        self._session.args = Namespace(place=self._name, action=action, name=name, delay=None)
        try:
            with self._switching(), redirect_stdout(io.StringIO()) as printed:
                self._session.power()
        except NotImplementedError:
            if action != "get":
                raise
        except UserError as error:
            if "no compatible resource" not in str(error):
                raise
            return {"has_switch": False, "is_on": False}
        return {"has_switch": True, "is_on": printed.getvalue().rstrip().endswith(" is on")}

    def check(self) -> None:
        """Hears the coordinator's news, and raises Lost."""
        self._session.loop.run_until_complete(asyncio.sleep(0.01))
        if self._session.stopping.is_set():
            raise Lost("the coordinator was lost. Check it and the network.")
        holder = getattr(self._place(), "acquired", None)
        if self._holder and holder != self._holder:
            raise Lost(f"it was taken by {holder}." if holder else "someone released it while labd was using it.")

    def close(self) -> None:
        """Over a new channel, since the session may be lost. The coordinator ignores it if another has the place."""
        with grpc.insecure_channel(self._session.address, [("grpc.max_reconnect_backoff_ms", 5000)]) as channel:
            stub = CoordinatorStub(channel)
            if self._token:
                # One that is left expires in a minute.
                with suppress(grpc.RpcError):
                    stub.CancelReservation(messages.CancelReservationRequest(token=self._token), timeout=5)
            if self._has_asked:
                request = messages.ReleasePlaceRequest(placename=self._name, fromuser=self._self)
                stub.ReleasePlace(request, timeout=_GIVE_BACK_S, wait_for_ready=True)

    def _acquire(self, place: Any) -> str | None:
        self._stay_in_queue()
        if place.acquired:
            return f"which {place.acquired} has"
        if place.reservation != self._token:
            owners = {each.token: each.owner for each in self._call("GetReservations").reservations}
            return f"which is reserved for {owners.get(place.reservation, 'someone else')}"
        for other in self._session.places.values():
            if any(map(place.hasmatch, other.acquired_resources)):
                return f"whose resources {other.acquired} has as the place {other.name}"
        self._session.check_matches(place)
        self._has_asked = True
        self._call("AcquirePlace", placename=self._name)
        # For labgrid's drivers here, and for the user's own labgrid-client.
        self._call("AllowPlace", placename=self._name, user=self._user)
        return None

    def _stay_in_queue(self) -> None:
        with suppress(grpc.RpcError):
            mine = self._token and self._call("PollReservation", token=self._token).reservation
            if mine and ReservationState(mine.state).name not in ("expired", "invalid"):
                return
        wanted = {"main": messages.Reservation.Filter(filter={"name": self._name})}
        self._token = self._call("CreateReservation", filters=wanted).reservation.token

    def _leave_queue(self) -> None:
        """Or the place would stay reserved for a minute after its release."""
        token, self._token = self._token, ""
        if token:
            self._call("CancelReservation", token=token)

    def _is_abandoned(self, holder: str | None) -> bool:
        found = re.fullmatch(rf"{re.escape(self._user)}\+labd-([0-9]+)", holder or "")
        try:
            if found:
                os.kill(int(found[1]), 0)
        except (ProcessLookupError, PermissionError):
            return True
        return False

    def _place(self) -> Any:
        """By its whole name. labgrid-client would also take a part of another's."""
        return self._session.places.get(self._name)

    def _call(self, method: str, **fields: object) -> Any:
        """Returns once the session has heard what the call changed."""

        async def call() -> Any:
            request = getattr(messages, f"{method}Request")(**fields)
            reply = await getattr(self._session.stub, method)(request, timeout=_CALL_S)
            await asyncio.wait_for(self._session.sync_with_coordinator(), _CALL_S)
            return reply

        return self._session.loop.run_until_complete(call())

    @contextmanager
    def _switching(self) -> Iterator[None]:
        """Most of labgrid's power drivers would wait for ever."""

        def give_up(*_: object) -> None:
            if self.is_switching:
                raise TimeoutError("the power switch did not answer")

        signal.signal(signal.SIGALRM, give_up)
        self.is_switching = True
        signal.alarm(_CALL_S)
        try:
            yield
        finally:
            self.is_switching = False
            signal.alarm(0)


def _serve(keeper: Keeper, requests: TextIO, answers: TextIO) -> None:
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in requests:
            lines.put(line)
        lines.put("")
        if keeper.is_switching:
            signal.alarm(_LAST_SWITCHING_S)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            line = lines.get(timeout=_LOOK_EVERY_S)
        except queue.Empty:
            keeper.check()
            continue
        if not line:
            return
        keeper.check()
        request = json.loads(line)
        try:
            answer = getattr(keeper, request.pop("do"))(**request)
        except Exception as error:
            # A power driver may raise anything.
            answer = {"error": _cause(error)}
        print(json.dumps(answer), file=answers, flush=True)


def _cause(error: Exception) -> str:
    return str(error.details() if isinstance(error, grpc.aio.AioRpcError) else error) or type(error).__name__


def _set_aside(descriptor: int, mode: str) -> TextIO:
    """So that labgrid, and the programs that it starts, neither read nor write it."""
    own = os.dup(descriptor)
    os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    return cast(TextIO, os.fdopen(own, mode))


def main(coordinator: str, name: str) -> None:
    # A service manager signals all of labd's processes at once, and labd still needs the place to restore the device.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    requests, answers = _set_aside(0, "r"), _set_aside(1, "w")
    try:
        keeper = Keeper(coordinator, name)
    except ServerError:
        mend = "Check that it runs, and set its address in LG_COORDINATOR or the key coordinator."
        print(json.dumps({"ended": f"the coordinator {coordinator} does not answer. {mend}"}), file=answers, flush=True)
        return
    with closing(keeper), suppress(BrokenPipeError):
        try:
            _serve(keeper, requests, answers)
        except Lost as lost:
            print(json.dumps({"ended": str(lost)}), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
