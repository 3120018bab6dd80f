"""What a coding agent is told in each project, through the hook's own jobs."""

import json

import pytest
from adapters.test_claude_code import cli
from sources.histories import as_lines, claude_line, codex_event, codex_line, texts, write

from tactful.adapters.claude_code import hook, jobs
from tactful.sources.formats.failures import keyed_part, summary
from tactful.text import credentials

TOKEN = "ghp_" + "8fK2mQx7Lr0aZt5VbN3cYw9HdJ6sUe1PgT4o"


def failed(command, output, name="Bash"):
    call = {"type": "tool_use", "id": "t", "name": name, "input": {"command": command}}
    result = {"type": "tool_result", "tool_use_id": "t", "is_error": True, "content": output}
    return [("assistant", [call]), ("user", [result])]


class Agent:
    def __init__(self, store, root):
        self.store, self.root = store, root

    def fire(self, name, project, session="new", **fields):
        event = {"hook_event_name": name, "cwd": str(self.root / project), "session_id": session, **fields}
        job = hook.read(json.dumps(event | {"transcript_path": str(self.root / f"{session}.jsonl")}).encode())
        answer = jobs.perform(self.store, job | {"person": "local"}) if job else {}
        assert "error" not in answer
        return answer.get("context", "")

    def work(self, project, session, *said):
        (self.root / project / ".git").mkdir(parents=True, exist_ok=True)
        where = {"cwd": str(self.root / project), "sessionId": session}
        lines = [
            claude_line(f"{session}{n}", role, content, timestamp=f"2026-09-01T10:{n:02}:00Z", **where)
            for n, (role, content) in enumerate(said)
        ]
        write(self.root / f"{session}.jsonl", as_lines(lines))
        self.fire("Stop", project, session)
        self.store.dream()

    def ask(self, project, prompt, session="new"):
        return self.fire("UserPromptSubmit", project, session, prompt=prompt)


@pytest.fixture
def agent(open_store, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    return Agent(open_store(embedder=None), tmp_path)


def test_each_project_has_its_own_rules_until_one_is_lifted(agent):
    agent.work("shop", "a", ("user", "never push to main"), ("assistant", "The coupon form is half done."))
    agent.work("blog", "b", ("user", "always run the spell checker before you commit"))
    for block in (agent.ask("shop/src", "commit and push this"), agent.fire("SessionStart", "shop")):
        assert "never push" in block.partition("## Conventions")[2] and "spell" not in block
    assert "half done" in agent.fire("SessionStart", "shop", "a", source="compact")
    assert "half done" not in agent.fire("SessionStart", "shop", "a", source="resume")

    everywhere = agent.store.view("local", project="*")
    assert "project blog" in everywhere.context("what about the spell checker?")
    (rule,) = agent.store.view("local", project=str(agent.root / "blog")).list(kinds=["procedural"])
    everywhere.lift(rule.id)
    assert "spell checker" in agent.fire("SessionStart", "shop").partition("## Conventions")[2]


def test_a_sessions_own_turns_come_only_from_before_its_compaction(agent):
    agent.work(
        "shop", "a", ("user", "the staging box is called hera"), ("user", "its backup box is called juno")
    )
    question = "what is the staging box called, and its backup?"
    assert agent.ask("shop", question, "a") == ""
    with (agent.root / "a.jsonl").open("a") as file:
        mark = {"type": "system", "subtype": "compact_boundary", "timestamp": "2026-09-01T10:00:30Z"}
        file.write("\n" + json.dumps(mark) + "\n")
    block = agent.ask("shop", question, "a")
    assert "hera" in block and "juno" not in block


def test_the_same_error_finds_its_fix_and_secrets_cost_only_themselves(agent):
    agent.work(
        "shop",
        "a",
        *failed("mysql -pZq7mK29x", f"Exit code 1\nok\nSSLError: bad handshake for {TOKEN}\nbye"),
        ("assistant", "Let me look."),
        ("assistant", "The proxy's certificate is in /etc/shop/ca.pem now."),
        ("user", f"to deploy, export DEPLOY_TOKEN={TOKEN} and run ./ops/release.sh --canary"),
    )
    assert "/etc/shop/ca.pem" in agent.ask("shop", "I get SSLError: bad handshake")
    view = agent.store.view("local", project=str(agent.root / "shop"))
    for told in (agent.ask("shop", "how do I deploy?"), view.tools().call("recall", {"query": "deploy"})):
        assert "./ops/release.sh --canary" in told and TOKEN[:12] not in told
    (kept,) = (one for one in view.list() if "SSLError" in one.text)
    assert kept.text == "Command failed (mysql): SSLError: bad handshake for [secret]"


def test_a_proposal_comes_with_what_the_person_made_of_it(agent):
    agent.work(
        "shop",
        "a",
        ("user", "the product search is slow, any ideas"),
        ("assistant", "We could index the catalogue in Elasticsearch, or add a trigram index."),
        ("user", "the second one, nobody here wants to run a JVM"),
    )
    assert "run a JVM" in agent.ask("shop", "why is the product search not on Elasticsearch?")


def test_a_session_starts_with_what_else_was_stated_in_its_project(agent):
    said = ["I prefer short answers", "I use a MacBook Air"]
    agent.work("shop", "a", *(("user", text) for text in said))
    agent.work(
        "shop", "b", *((role, f"Step {n} of the export") for n, role in enumerate(["user", "assistant"] * 4))
    )
    agent.work("blog", "c", ("user", "draft the post"))
    block = agent.fire("SessionStart", "shop")
    assert said[0] in block and said[1] in block
    assert said[1] not in agent.fire("SessionStart", "blog")


def test_paths_are_whole_only_for_their_owner_alone(store):
    note = store.view("alice", "team").remember("The config is /etc/shop/app.toml")
    for view, whole in ((("alice",), True), (("alice", "team"), False), (("bob",), False)):
        told = (
            store.view(*view).context(note.text[:13]),
            store.view(*view).tools().call("recall", {"query": "config"}),
        )
        assert ["/etc/shop/" in one for one in told] == [whole] * 2 and all("app.toml" in one for one in told)


def test_a_redacted_secret_loses_repeats_and_whatever_could_be_another():
    said = "password: Tr0ub4dor&3 (TR0UB4DOR&3 on db-2.shop.io port 5432), the old one was xK9mQ2vL and 48213"
    assert credentials.redact(said) == (
        "password: [secret] ([secret] on db-2.shop.io port 5432), the old one was [secret] and [secret]"
    )


def test_an_excluded_folder_is_neither_stored_nor_told(agent):
    agent.store.view("local").remember("The launch is on March 3")
    (agent.root / "client").mkdir()
    cli("exclude", agent.root / "client")
    agent.work("client/api", "a", ("user", "the launch is secret"))
    assert agent.ask("client/api", "When is the launch?") == ""
    assert agent.store.import_history(agent.root / "a.jsonl", "local").skipped == {"in an excluded folder": 1}
    cli("exclude", "--remove", agent.root / "client")
    assert "March 3" in agent.ask("client/api", "When is the launch?")


def test_tools_say_when_nothing_matches_and_take_days_projects_and_several_ids(agent):
    shop, blog = (agent.store.view("local", project=name) for name in ("shop", "/code/blog"))
    ids = [shop.remember(f"Invoice run {n} failed", at=f"2026-03-0{n}T12:00Z").id for n in (1, 5)]
    blog.remember("The feed is cached for an hour")
    call = shop.tools().call
    assert (
        call("recall", {"query": "capital of Peru"}) == call("recall", {"query": "feed"}) == "Nothing found."
    )
    assert "project blog" in call("recall", {"query": "feed", "project": "blog"})
    assert "There are: blog, shop" in call("recall", {"query": "feed", "project": "blgo"})
    assert [id in call("recall", {"query": "invoice", "since": "2026-03-03"}) for id in ids] == [False, True]
    assert call("forget", {"ids": [*ids, "gone"]}) == "Forgotten. Nothing matched gone."
    assert not shop.list()


def test_forgetting_by_filter_takes_only_the_projects_own_and_asks_first(agent):
    for project in ("shop", "blog", None):
        agent.store.view("local", project=project).remember(f"Invoices of {project}")
    forget = ("forget", "--db", agent.store.settings.db, "--project", "shop", "--matching", "invoices")
    assert "[shop] Invoices of shop" in cli(*forget, "--dry-run").stdout
    assert "--yes" in cli(*forget, code=2).stderr
    assert cli(*forget, "--yes").stdout == "Forgotten 1.\n"
    assert {one.project for one in agent.store.view("local", project="*").list()} == {"blog", None}


@pytest.mark.parametrize(
    ("output", "kept"),
    [
        (
            'Traceback (most recent call last):\n  File "a.py"\n    raise KeyError(x)\nKeyError: 7',
            "KeyError: 7",
        ),
        ("\x1b[31merror[E0502]: cannot borrow\x1b[0m\n --> a.rs", "error[E0502]: cannot borrow"),
        ("sh: jq: not found\nbye", "sh: jq: not found"),
        (
            "app.models.DoesNotExist: no row\n1 failed\n2 errors",
            "1 failed | 2 errors ‖ app.models.DoesNotExist: no row",
        ),
        ("E   assert 1 == 2\nFAILED test_a.py\n1 failed", "FAILED test_a.py | 1 failed ‖ E   assert 1 == 2"),
        ("Exit code 1", None),
    ],
)
def test_the_error_line_of_a_failed_command(output, kept):
    assert summary("cd x && A=b cargo test -p q", output) == (kept and f"Command failed (cargo test): {kept}")


def test_an_exceptions_line_leaves_the_key_of_a_failure_as_it_was():
    told = summary("pytest", "E   assert 1 == 2\nFAILED test_a.py\n1 failed")
    assert keyed_part(told) == "Command failed (pytest): FAILED test_a.py | 1 failed" != told


@pytest.mark.parametrize(("source", "typed"), [("cli", True), ("exec", False), ({"internal": "x"}, False)])
def test_only_codex_sessions_that_a_person_types_in_are_kept(tmp_path, source, typed):
    lines = [
        codex_line("session_meta", id="t", source=source),
        codex_event("user", "build it"),
        codex_line("response_item", type="function_call", call_id="c", arguments='{"cmd": "make all"}'),
        codex_line(
            "response_item", type="function_call_output", call_id="c", output="Exit code: 2\nfatal: no cc"
        ),
    ]
    found = texts(write(tmp_path / "rollout.jsonl", as_lines(lines)))
    assert found == ["build it", "Command failed (make all): fatal: no cc"] * typed


def test_only_a_person_or_a_channel_speaks_in_claude_code(tmp_path):
    lines = [claude_line(kind, "user", kind, origin={"kind": kind}) for kind in ("human", "not yet invented")]
    lines.append(claude_line("x", "user", "x", turnOrigin="schedule"))
    assert texts(write(tmp_path / "s.jsonl", as_lines(lines))) == ["human"]
