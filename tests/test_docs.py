"""The manual's examples run, its links lead somewhere, and it leaves nothing out."""

import re
from pathlib import Path

import click
import pytest

from tactful.cli import commands
from tactful.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", read(page), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for nth, example in enumerate(examples(page), 1):
        exec(compile(example, f"{page.name}, example {nth}", "exec"), names)


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", read(page), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in slugs, (page.name, path, anchor)


def test_every_command_is_documented():
    manual = read("docs/cli.md")
    for name, command in commands().commands.items():
        (row,) = re.findall(rf"^\| `{name}\b.*", manual, re.MULTILINE)
        for subcommand in command.commands if isinstance(command, click.Group) else ():
            assert subcommand in row


def test_every_setting_is_documented():
    assert [name for name in Settings.model_fields if f"`{name}`" not in read("docs/python.md")] == []
