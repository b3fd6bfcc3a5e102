"""The board that one of a device's links holds: for as long as the bench is open, or in turn with other people."""

import sys
import time
from collections.abc import Callable

from labd.model import clock
from labd.model.errors import BenchError
from labd.model.text import printable
from labd.spec.definition import BenchDefinition
from labd.target.device import make_link, reported_as
from labd.target.link import BoardLink, SharedBoardLink


def _print_wait(awaited: str) -> None:
    print(printable(f"Waiting for {awaited}."), file=sys.stderr, flush=True)


class HeldBoard:
    """Does nothing for a device that has no such link."""

    def __init__(self, definition: BenchDefinition) -> None:
        self._definition, self._typed = definition, definition.settings.device
        self.name = self._typed.board_link or ""
        self.is_shared = self._typed.is_shared
        self.link: BoardLink | None = None
        self.device = self._typed
        """With the addresses that lead to the board."""
        self.has_switch = bool(self.name) and not (self.is_shared and definition.settings.switch)
        self.powered_at = 0
        """When labd switched it on, having found it off."""
        self.was_cut = False
        """labd switched it off, perhaps for a limit, so a later run must not switch it on."""
        self.on_wait: Callable[[str], None] = _print_wait
        self.on_turn: Callable[[float], None] = lambda waited_s: None
        self._has_seen_power = False

    def check(self) -> None:
        if self.link:
            self.link.check()

    async def take(self) -> None:
        """Waits for its turn at a shared board, unless it has that already."""
        if not self.is_shared or self._is_held():
            return
        await self.release()
        began, told = time.monotonic(), ""

        def tell(awaited: str) -> None:
            nonlocal told
            if awaited != told:
                self.on_wait(told := awaited)

        with reported_as(self.name):
            link = make_link(self._typed, self.name, self._definition.lab_folder)
            try:
                await link.take(tell)
            except BaseException:
                await link.release()
                raise
        self.link, self._has_seen_power = link, False
        if told:
            self.on_turn(time.monotonic() - began)

    async def power_up(self) -> None:
        """A farm's boards are often left off. It looks once for each turn."""
        if not isinstance(self.link, SharedBoardLink) or self._definition.settings.switch or self._has_seen_power:
            return
        with reported_as(self.name):
            is_on = await self.link.is_on()
        self.has_switch = is_on is not None
        self.was_cut &= not is_on
        if is_on is False and not self.was_cut:
            await self.set_power(True)
            self.powered_at = clock.now()
        self._has_seen_power = True

    async def lead_links(self) -> None:
        """Brings `device` up to date."""
        if self.name and (self.is_shared or not self.link):
            with reported_as(self.name):
                link = self.link or make_link(self._typed, self.name, self._definition.lab_folder)
                self.device = self._typed.with_links(await link.acquire(self._typed.links))
            self.link = link

    def check_may_switch(self) -> None:
        """Someone else may be using a shared board."""
        if self.is_shared and not self._is_held():
            raise BenchError(f"{self.name}: labd does not hold the board now, so it leaves the power alone.")

    async def set_power(self, on: bool) -> None:
        self.check_may_switch()
        if self.link:
            with reported_as(self.name):
                await self.link.set_power(on)
            self.was_cut = not on

    async def release(self) -> None:
        link, self.link, self.powered_at = self.link, None, 0
        if link:
            await link.release()

    def _is_held(self) -> bool:
        try:
            self.check()
        except BenchError:
            return False
        return self.link is not None
