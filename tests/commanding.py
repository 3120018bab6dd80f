"""The command line, run in process, behind the calls of a store and its views."""

import json
from datetime import datetime
from functools import partial
from types import SimpleNamespace

from click.testing import CliRunner

from tactful.cli import commands
from tactful.cli.app import EXIT_CODES

_COMMANDS = {"update": "edit", "get": "show"}
_ERRORS = {code: error for error, code in EXIT_CODES.items()}


class Record(SimpleNamespace):
    """A JSON object, read like the library's records."""


def _records(value):
    if isinstance(value, list):
        return [_records(one) for one in value]
    if not isinstance(value, dict):
        return value
    return Record(**{name: one if name == "metadata" else _records(one) for name, one in value.items()})


def _spelled(value):
    if isinstance(value, datetime):
        return value.isoformat()
    return json.dumps(value) if isinstance(value, dict) else str(value)


class Commands:
    """`Commands(db=path).view("ana").recall("tea", limit=3)` runs `tactful recall tea --limit 3 …`."""

    def __init__(self, **options):
        self._options = options

    def __getattr__(self, call):
        return partial(self._run, _COMMANDS.get(call, call))

    def _run(self, command, *arguments, stdin=None, **options):
        given = {name: value for name, value in (self._options | options).items() if value is not None}
        spelled = [f"--{name.replace('_', '-')}={_spelled(value)}" for name, value in given.items()]
        line = [command, "--json", *spelled, "--", *map(str, arguments)]
        done = CliRunner().invoke(commands(), line, stdin, catch_exceptions=False)
        if not done.stdout:
            raise _ERRORS[done.exit_code](done.stderr)
        return _records(json.loads(done.stdout))

    def view(self, person, room=None):
        return Commands(**self._options, **{"as": person, "room": room})

    def set_room(self, id, members):
        return self._run("room", id, members=",".join(members))

    def import_history(self, path, person):
        return self.view(person)._run("import", path)

    def observe(self, messages, **options):
        return self._run("observe", stdin=json.dumps(messages), **options)

    def context(self, query):
        return self._run("context", query).context
