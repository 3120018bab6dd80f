import re
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from tactful.context.packing import Section
from tactful.engine.audit_log import Action
from tactful.engine.links import LinkType
from tactful.http.console import language
from tactful.records import Kind, Topic
from tactful.sources.readers import FORMATS
from tactful.sources.records import Reason

CONSOLE = Path(language.__file__).parent
CHINESE, WORDS = (tomllib.loads((CONSOLE / f"locale/{n}.toml").read_text("utf-8")) for n in ("zh", "words"))


def test_every_text_has_its_chinese_with_the_same_values_and_none_is_left_over():
    code = "".join(file.read_text("utf-8") for file in [*CONSOLE.glob("*.py"), *CONSOLE.glob("templates/*")])
    assert {text for _, text in re.findall(r"""(?:\b_|say)\(\s*(["'])(.+?)\1""", code)} == CHINESE.keys()
    for english, chinese in CHINESE.items():
        assert set(re.findall(r"{(\w+)}", chinese)) <= {"n", "month", *re.findall(r"{(\w+)}", english)}


def test_every_value_of_the_library_has_its_words():
    tables = {"kind": Kind, "topic": Topic, "action": Action, "link": LinkType, "section": Section}
    wanted = {name: get_args(values) for name, values in tables.items()} | {
        "skipped": Reason,
        "format": FORMATS,
    }
    assert [value for name, values in wanted.items() for value in values if value not in WORDS[name]] == []


@pytest.mark.parametrize(
    ("header", "tag"),
    [
        ("zh-CN,zh;q=0.9,en;q=0.8", "zh"),
        ("de,en;q=0.5,zh-TW;q=0.4", "en"),
        ("en;q=0.1, ZH", "zh"),
        ("zh;q=0", "en"),
        (";;=", "en"),
    ],
)
def test_the_browsers_first_choice_is_taken(header, tag):
    assert language.preferred(header) == tag


def test_advice_for_the_command_line_is_left_out():
    assert (
        language.plain("It is not in the slack format. Try without --format.")
        == "It is not in the slack format."
    )
