"""The loops over a series' counters that every snapshot takes, written out.

They are generated from the table of statistics, as `dataclasses` generates methods, since that is
quicker than any loop. No input has a part in their source.
"""

from collections.abc import Callable
from functools import cache
from textwrap import dedent
from typing import Any

from msgspec import Struct, defstruct

from batchmeter.statistics.fields import Shape, Unit

Counters = tuple[int, ...]


@cache
def steady_rise(count: int) -> Callable[[Counters, Counters], Counters | None]:
    """Gives how far each counter rose, or None if one fell, or if there were not as many."""
    return _define(f"""
        def function(new, old):
            if len(old) != {count}:
                return None
            {_each("new_N, ", count)} = new
            {_each("old_N, ", count)} = old
            if {_each("new_N >= old_N", count, " and ")}:
                return {_each("new_N - old_N, ", count)}
    """)


@cache
def publisher(shape: Shape, count: int) -> Callable[[Counters], Struct]:
    """Gives counters their names, and the units that events use."""
    values = (
        f"counter_{n} / 1_000_000" if counter.unit is Unit.DURATION else f"counter_{n}"
        for n, counter in enumerate(shape.counters[:count])
    )
    source = f"""
        def function(counters):
            {_each("counter_N, ", count)} = counters
            return Named({", ".join(values)})
    """
    return _define(source, Named=defstruct("Named", shape.names[:count], gc=False))


def _each(term: str, count: int, between: str = "") -> str:
    return between.join(term.replace("N", str(n)) for n in range(count))


def _define(source: str, **names: Any) -> Callable[..., Any]:
    exec(dedent(source), names)
    function: Callable[..., Any] = names["function"]
    return function
