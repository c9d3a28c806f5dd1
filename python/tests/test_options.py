"""Holds what is written by hand in Python and TypeScript to the table of options."""

import inspect
import re
from typing import get_args

import pytest
from support import SOURCE

import unspeckle
from unspeckle import _options

TABLE = _options.BY_KEYWORD
WITH_WORDS = ["kind", "network", "quality", "precision", "wrap", "albedo_encoding", "normal_encoding"]


def type_name(keyword):
    return keyword.title().replace("_", "")


def words_in(annotation):
    return [word for member in get_args(annotation) for word in get_args(member) if isinstance(word, str)]


def test_denoise_file_names_every_option_with_its_type():
    parameters = inspect.signature(unspeckle.denoise_file).parameters
    assert list(parameters) == ["input", "output", *TABLE, "progress"]
    for keyword, option in TABLE.items():
        parameter = parameters[keyword]
        assert (parameter.annotation is bool, parameter.default) == ((False, None) if option.form else (True, False))
        has_words = re.fullmatch(r"[a-z0-9|-]+", option.form) is not None
        assert has_words == (keyword in WITH_WORDS)
        assert "|".join(words_in(parameter.annotation)) == (option.form if has_words else "")


@pytest.mark.parametrize("keyword", WITH_WORDS)
def test_arrays_take_the_same_words(keyword):
    assert "|".join(words_in(unspeckle.Options.__annotations__[keyword])) == TABLE[keyword].form


def test_typescript_has_the_same_words_and_limits():
    source = "".join(path.read_text() for path in (SOURCE / "web/src").glob("*.ts"))
    unions = dict(re.findall(r"^export type (\w+) =([^;]*);", source, re.MULTILINE))

    for keyword in WITH_WORDS:
        words = re.findall("'(.*?)'", unions[type_name(keyword)])
        assert words == [word for word in TABLE[keyword].form.split("|") if word != "auto"], keyword
    assert [int(limit) for limit in re.findall(r"MOST_THREADS = (\d+);", source)] == [TABLE["threads"].most]


def test_the_docs_name_every_option():
    page = (SOURCE / "docs/command.md").read_text()
    assert [option.name for option in TABLE.values() if not re.search(f"`--{option.name}[ `]", page)] == []
