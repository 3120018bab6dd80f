"""Projects: what a view hears, where it writes, and how folders name them."""

import io
import subprocess

import pytest
from sources.histories import as_lines, claude_line, write
from support import texts

import tactful
from tactful.folders import project_of, short_name, undashed


def git(folder, *args):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run(["git", *identity, "-C", folder, *args], check=True, capture_output=True)


def test_a_view_hears_its_project_and_what_belongs_to_none(open_store, location):
    store = open_store(location)
    for project in (None, "shop", "blog"):
        store.view("ana", project=project).remember(f"From {project}")
    assert store.view("ana", project="*").remember("From all").project is None

    def heard(project):
        return {text.split()[1] for text in texts(store.view("ana", project=project).list())}

    assert heard(None) == heard("new") == {"None", "all"}
    assert heard("shop") == {"None", "all", "shop"}
    assert heard("*") == {"None", "all", "shop", "blog"}
    found = store.view("ana", project="*").projects()
    assert [(one.name, one.memories) for one in found] == [("blog", 1), ("shop", 1)]
    assert store.view("ben", project="*").projects() == store.view("ana").projects() == []


def test_keys_duplicates_documents_and_request_ids_are_per_project(store):
    views = [store.view("ana", project=project) for project in ("shop", "blog", None)]
    for view in views:
        view.remember(f"The port of {view.project}", key="port", request_id="one")
        view.remember("Run the linter")
        view.learn(f"All about {view.project}", "README.md")
    views[0].remember("The port is 81", key="port")
    views[0].unlearn("README.md")
    store.dream()
    listed = store.view("ana", project="*").list()
    assert texts(one for one in listed if one.outdated) == ["The port of shop"]
    assert texts(listed).count("Run the linter") == 3
    assert {one.project for one in listed if one.kind == "knowledge"} == {"blog", None}


def test_a_lifted_memory_holds_in_every_project(store):
    shop, blog = (store.view("ana", project=project) for project in ("shop", "blog"))
    note = shop.remember("Sign your commits")
    (turn,) = shop.observe([{"role": "user", "content": "Squash first"}]).ids
    with pytest.raises(tactful.NotFound):
        blog.lift(note.id)
    assert shop.lift(note.id).id == note.id
    assert shop.lift(turn).id == shop.lift(turn).id != turn
    assert sorted(texts(blog.list())) == ["Sign your commits", "Squash first"]
    assert shop.get(turn).project == "shop" and not store.view("ben").list()


def test_projects_are_sealed_and_survive_a_new_key_and_an_export(open_store, tmp_path):
    store = open_store(key="one long passphrase")
    store.view("ana", project="/clients/acme").remember("Hello")
    store.export(export := io.BytesIO())
    store.close()
    assert b"acme" not in b"".join(path.read_bytes() for path in tmp_path.glob("memory.db*"))
    tactful.rekey(tmp_path / "memory.db", key="one long passphrase", new_key="another long passphrase")
    (copy := open_store(":memory:")).restore(io.BytesIO(export.getvalue()))
    for one in (open_store(key="another long passphrase"), copy):
        assert [m.project for m in one.view("ana", project="/clients/acme").list()] == ["/clients/acme"]
        assert not one.view("ana").list() and one.check() == []


def test_subfolders_worktrees_and_links_agree_on_the_project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (repository := tmp_path / "my.shop").joinpath("src").mkdir(parents=True)
    for folder in (tmp_path, repository):
        git(folder, "init")
    git(repository, "commit", "--allow-empty", "-m", "Begin")
    git(repository, "worktree", "add", tmp_path / "fix")
    (tmp_path / "link").symlink_to(repository / "src")
    for folder in ("my.shop", "my.shop/src", "my.shop/deleted/since", "fix", "link"):
        assert project_of(str(tmp_path / folder)) == str(repository)
    assert project_of(str(tmp_path / "notes")) == str(tmp_path / "notes")
    assert project_of(str(tmp_path / "notes"), str(tmp_path)) == str(tmp_path / "notes")
    assert project_of(str(tmp_path / "notes/old"), str(tmp_path / "notes")) == str(tmp_path / "notes")
    assert undashed("my-shop-src", tmp_path) == repository / "src"
    assert short_name(str(repository)) == "my.shop" and short_name("C:\\code\\shop") == "shop"


@pytest.mark.parametrize("folder", ["*", "/a\0b", "/" + "x" * 5000, "C:\\code\\shop", "/a/\udcff"])
def test_any_folder_gives_a_project_that_a_view_can_name(store, folder):
    assert store.view("ana", project=project_of(folder)).remember("Hi").project == project_of(folder)


def test_an_import_files_each_transcript_and_a_view_with_no_project_still_hears_it(store, tmp_path):
    for name in ("shop", "blog"):
        (tmp_path / name / ".git").mkdir(parents=True)
        line = claude_line(name, "user", f"About {name}", cwd=str(tmp_path / name / "src"), sessionId=name)
        write(tmp_path / "logs" / f"{name}.jsonl", as_lines([line]))
    store.import_history(tmp_path / "logs", "ana")
    assert texts(store.view("ana", project=str(tmp_path / "shop")).list()) == ["About shop"]
    assert len(store.view("ana").list()) == 2
