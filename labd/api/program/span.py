"""A span that a program opens itself."""

import functools
import inspect
from collections.abc import Callable, Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar, cast

from labd.model import clock
from labd.model.errors import InputError
from labd.model.program_limits import checked_ops, checked_parameter, checked_text

if TYPE_CHECKING:
    from labd.api.program.recording import RecordedBench

P = ParamSpec("P")
T = TypeVar("T")


class Span:
    """Measures a `with` block, or each call of a function that it decorates.

    Once the block has ended, the keys of the span's JSON are its attributes. The first that is read waits for the
    samples. A figure that labd could not work out is None, and `advice` says why.
    """

    duration_s: float
    net_energy_j: float
    gross_energy_j: float
    energy_per_op_j: float
    uncertainty_j: float
    mean_power_w: float
    idle_power_w: float
    flags: list[str]
    advice: dict[str, str]

    def __init__(self, bench: "RecordedBench", name: str, ops: float, params: Mapping[str, object]) -> None:
        self._bench, self.name, self._own_params = bench, name, dict(params)
        try:
            if not isinstance(name, str) or not checked_text(name).strip():
                raise ValueError('it needs a name, as in span("pair").')
            given = {**bench.params, **params}
            self.params = {checked_parameter(str(key)): checked_text(str(value)) for key, value in given.items()}
        except ValueError as error:
            raise InputError(f"span: {error}") from None
        self.ops = ops
        self.number = 0
        """Its place among the program's spans, once it has been opened."""
        self._start: int | None = None

    @property
    def ops(self) -> float:
        """The number of operations. It may be set inside the block, when the count is known."""
        return self._ops

    @ops.setter
    def ops(self, ops: float) -> None:
        if vars(self).get("number") and self._start is None:
            raise InputError(f'span "{self.name}": it has ended. Set its ops inside the block.')
        try:
            checked_ops(float(ops))
        except (TypeError, ValueError):
            raise InputError(f'span "{self.name}": ops={ops!r} is not a number above 0.') from None
        self._ops = ops

    def __enter__(self) -> Self:
        if self.number:
            raise InputError(f'span "{self.name}": it has been used. Call span() again for each repetition.')
        self.number = self._bench._open(self)
        self._start = clock.steady()
        return self

    def __exit__(self, raised: type[BaseException] | None, _: BaseException | None, __: TracebackType | None) -> None:
        stop, start, self._start = clock.steady(), self._start, None
        assert start is not None
        self._bench._close(self, start, stop, raised)

    def __call__(self, function: Callable[P, T]) -> Callable[P, T]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise InputError(f'span "{self.name}": calling a generator does none of its work. Use a `with` block.')
        fresh = functools.partial(Span, self._bench, self.name, self.ops, self._own_params)

        @functools.wraps(function)
        def measured(*args: P.args, **kwargs: P.kwargs) -> T:
            with fresh():
                return function(*args, **kwargs)

        @functools.wraps(function)
        async def awaited(*args: P.args, **kwargs: P.kwargs) -> object:
            with fresh():
                return await cast(Any, function(*args, **kwargs))

        return cast(Callable[P, T], awaited) if inspect.iscoroutinefunction(function) else measured

    @property
    def document(self) -> dict[str, Any]:
        """The span's JSON, on the headline meter."""
        if not self.number or self._start is not None:
            raise InputError(f'span "{self.name}": it has no figures until its block has ended. Read them after it.')
        return self._bench._result(self.number)

    def __getattr__(self, key: str) -> Any:
        # Notebooks and debuggers ask for names of their own, and must not wait for samples.
        if key.startswith("_"):
            raise AttributeError(key)
        from labd.model.spans import SpanResult

        if key in SpanResult.model_fields or key in SpanResult.model_computed_fields:
            return self.document.get(key)
        from labd.spec.spelling import suggest

        raise AttributeError(f'a span has no "{key}". {suggest(key, SpanResult.model_fields)}')

    def __repr__(self) -> str:
        return f"<Span {self.name}{''.join(f' {key}={value}' for key, value in self.params.items())}>"
