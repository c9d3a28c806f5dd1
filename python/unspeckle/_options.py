"""The types of the options' values, and how keywords become the texts that the workflow reads."""

import itertools
import os
import re
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, TypeAlias

from unspeckle import _checks, _native

PathLike: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Arguments: TypeAlias = dict[str, list[bytes]]  # by an option's name, each of its texts

# A test holds these to src/options/options.h, and to its order.
Kind: TypeAlias = Literal["hdr", "ldr", "srgb", "albedo", "srgb-albedo", "normal", "lightmap", "directional-lightmap"]
Network: TypeAlias = Literal["auto", "unspeckle", "oidn"]
Quality: TypeAlias = Literal["high", "balanced", "fast"]
Precision: TypeAlias = Literal["auto", "fp32", "fp16", "int8"]
Wrap: TypeAlias = Literal["none", "x", "y", "xy"]
AlbedoEncoding: TypeAlias = Literal["linear", "srgb"]
NormalEncoding: TypeAlias = Literal["signed", "encoded"]

BY_KEYWORD = {option.name.replace("-", "_"): option for group in _native.option_groups.values() for option in group}

_MOST_ITEMS = 1_000_000  # the limit on frames


def to_arguments(keywords: Mapping[str, object]) -> Arguments:
    """None leaves an option at its default."""
    arguments: Arguments = {}
    for keyword, value in keywords.items():
        option = BY_KEYWORD[keyword]
        if value is not None and option.form:
            arguments[option.name] = [_text(keyword, value)]
        elif value is not None and _checks.flag(keyword, value):
            arguments[option.name] = []
    return arguments


def path(name: str, value: Any) -> bytes:
    if not isinstance(value, str | bytes | os.PathLike):
        raise TypeError(_checks.must_be(name, "a path", value))
    return _checks.no_nulls(name, os.fsencode(value))


def _text(name: str, value: Any) -> bytes:
    value = _checks.plain(value)
    if isinstance(value, str | bytes | os.PathLike) or not isinstance(value, Iterable):
        return _item(name, value, value)
    items = [_item(name, _checks.plain(item), value) for item in itertools.islice(value, _MOST_ITEMS + 1)]
    if len(items) > _MOST_ITEMS:
        raise ValueError(f"{name} must have at most {_MOST_ITEMS} items")
    return b",".join(items)


def _item(name: str, item: object, whole: object) -> bytes:
    if isinstance(item, str | bytes | os.PathLike):
        return path(name, item)
    if isinstance(item, bool) or not isinstance(item, int | float):
        raise TypeError(_checks.must_be(name, f"a value of the form {BY_KEYWORD[name].form}", whole))
    return str(item).encode()


def as_keywords(message: str) -> str:
    """Turns `--max-memory` into `max_memory`, except in the quoted names of files and layers."""

    def respell(match: re.Match[str]) -> str:
        return match[0] if match[1] is None else match[1].replace("-", "_")

    return re.sub(r"(?<!\w)'[^']*'|(?<!\S)--([a-z][a-z-]*)", respell, message)


@contextmanager
def errors_as_keywords() -> Iterator[None]:
    try:
        yield
    except (ValueError, _native.Error) as error:
        # What a callback raises is left alone. Its traceback goes on past this frame and the caller's.
        if len(traceback.extract_tb(error.__traceback__)) == 2 and error.args:
            error.args = (as_keywords(str(error)),)
        raise
