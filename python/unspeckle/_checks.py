"""Checks of plain arguments. Each says what was given and what is wanted, and returns the value to use."""

import difflib
import operator
import reprlib
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeAlias

Progress: TypeAlias = Callable[[float], object]

_SMALLEST_FLOAT32, _LARGEST_FLOAT32 = 1.2e-38, 3.4e38


def must_be(name: str, wanted: str, given: object) -> str:
    return f"{name} must be {wanted}, not {reprlib.repr(given)}"


def known_option(name: str, known: Collection[str]) -> None:
    if name not in known:
        nearest = difflib.get_close_matches(name, known, n=1)
        hint = f"did you mean {nearest[0]!r}?" if nearest else f"the options are {', '.join(sorted(known))}"
        raise TypeError(f"there is no option {name!r}; {hint}")


def plain(value: Any) -> Any:
    """A scalar of an array library as Python's own."""
    return value.item() if getattr(value, "shape", None) == () else value


def flag(name: str, value: object) -> bool:
    value = plain(value)
    if not isinstance(value, int) or value not in (False, True):  # a string such as "no" would count as true
        raise TypeError(must_be(name, "True or False", value))
    return bool(value)


def choice(name: str, value: object, names: Sequence[str]) -> int:
    """The value's place among the names."""
    if not isinstance(value, str) or value.lower() not in names:
        error = ValueError if isinstance(value, str) else TypeError
        raise error(must_be(name, f"one of {'|'.join(names)}", value))
    return names.index(value.lower())


def positive(name: str, value: Any) -> float:
    value = plain(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError(must_be(name, "a positive number", value))
    if not _SMALLEST_FLOAT32 <= value <= _LARGEST_FLOAT32:
        raise ValueError(must_be(name, "a positive number", value))
    return float(value)


def integer(name: str, value: Any, wanted: str, allowed: range) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(must_be(name, wanted, value))
    if operator.index(value) not in allowed:
        raise ValueError(must_be(name, f"{wanted} from {allowed[0]} to {allowed[-1]}", value))
    return operator.index(value)


def integers(name: str, value: Any, wanted: str, allowed: range, count: int | None = None) -> list[int]:
    try:
        found = [operator.index(item) for item in value]
    except TypeError:
        raise TypeError(must_be(name, wanted, value)) from None
    if count not in (None, len(found)) or any(item not in allowed for item in found):
        raise ValueError(must_be(name, wanted, value))
    return found


def callback(progress: Progress | None) -> Progress | None:
    if progress is not None and not callable(progress):
        raise TypeError(must_be("progress", "a function that takes a fraction", progress))
    return progress


def no_nulls(name: str, text: bytes) -> bytes:
    if b"\0" in text:
        raise ValueError(must_be(name, "a name, without null characters", text))
    return text
