"""The manual's examples run, its links lead somewhere, and it leaves nothing out."""

import re
import shlex
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from tactful.cli import commands
from tactful.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def examples(page):
    """Each Python block, with the text block that directly follows it: what it prints."""
    return re.findall(
        r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", read(page), re.MULTILINE | re.DOTALL
    )


def sessions(page):
    """Each command of a console block, with what it prints."""
    blocks = re.findall(r"^```console\n(.*?)^```", read(page), re.MULTILINE | re.DOTALL)
    return re.findall(r"^\$ tactful (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks), re.MULTILINE)


def words(output):
    """Without the ids and dates, which differ from run to run."""
    return re.sub(r"\b[0-9a-f]{16}\b|\d{4}-\d\d-\d\d( [A-Z][a-z]{2}\b)?", "…", output).split()


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TACTFUL_BACKGROUND", "false")  # Or the output would depend on how soon it learns.
    names = {"__name__": "example"}
    for nth, (example, shown) in enumerate(examples(page), 1):
        exec(compile(example, f"{page.name}, example {nth}", "exec"), names)
        printed = capsys.readouterr().out
        assert not shown or words(printed) == words(shown)


@pytest.mark.parametrize("page", [page for page in PAGES if sessions(page)], ids=lambda page: page.name)
def test_the_commands_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.setenv("TACTFUL_DB", str(tmp_path / "memory.db"))
    for line, shown in sessions(page):
        done = CliRunner().invoke(commands(), shlex.split(line), catch_exceptions=False)
        assert (done.exit_code, words(done.output)) == (0, words(shown))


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
    assert [name for name in Settings.model_fields if f"`{name}`" not in read("docs/configuration.md")] == []
