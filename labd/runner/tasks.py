"""Racing coroutines, without cutting their cleaning up short."""

import asyncio
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

_T = TypeVar("_T")


async def first_of(*coroutines: Coroutine[Any, Any, object]) -> None:
    """Ends as the first to finish does, once the others have been cancelled and have cleaned up."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await _outlast(tasks)
    for task in tasks:
        if task in done:
            task.result()


async def all_of(*coroutines: Coroutine[Any, Any, object]) -> None:
    """Ends when all have. If one fails, it raises that once the others have been cancelled and have cleaned up."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    if not tasks:
        return
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        await _outlast(tasks)


async def beside(main: Coroutine[Any, Any, _T], other: Coroutine[Any, Any, object]) -> _T:
    """As `all_of`, and gives what `main` gave."""
    given: list[_T] = []

    async def keep() -> None:
        given.append(await main)

    await all_of(keep(), other)
    return given[0]


async def uninterrupted(coroutine: Coroutine[Any, Any, object]) -> None:
    """A cancellation takes effect when it has ended."""
    task = asyncio.create_task(coroutine)
    await _outlast([task])
    task.result()


async def _outlast(tasks: Sequence[asyncio.Task[object]]) -> None:
    try:
        await asyncio.wait(tasks)
    except asyncio.CancelledError:
        await _outlast(tasks)
        raise
    for task in tasks:
        if not task.cancelled():
            task.exception()  # Or asyncio would log it as never retrieved.
