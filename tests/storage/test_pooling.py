"""Many spaces on one PostgreSQL, directly and through PgBouncer; and what Citus needs of the SQL."""

import ast
import os
import pwd
import re
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from support import say, texts

import tactful
from tactful.storage import tables

_SHOW = "SELECT name, setting FROM pg_settings WHERE name <> 'application_name' ORDER BY name"


def test_many_spaces_share_one_pool_which_outlasts_each_of_them(open_store, postgres, postgres_url):
    url = f"{postgres_url}&application_name=crowd"
    stores = [open_store(url, space=f"tenant {n}") for n in range(51)]
    stores.append(open_store(f"{postgres.fresh_url()}&application_name=crowd", space="tenant 50"))
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(lambda n: say(stores[n].view("ana"), f"in {n}"), range(52)))
    ((connections,),) = postgres.run("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'crowd'")
    assert connections <= 10
    for n, store in enumerate(stores):
        assert texts(store.view("ana").list()) == [f"in {n}"]
        store.close()


@pytest.fixture(params=["session", "transaction"])
def pgbouncer(request, postgres, tmp_path):
    """The port of a real PgBouncer. It has two server connections, and resets neither between clients."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("apt-get install pgbouncer")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "users").write_text(f'"tactful" "{postgres.password}"\n')
    (tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\npostgres = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = plain\n"
        f"auth_file = users\npool_mode = {request.param}\nserver_reset_query =\nserver_round_robin = 1\n"
        f"default_pool_size = {2 if request.param == 'transaction' else 20}\n"
    )
    tmp_path.chmod(0o755)
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None  # It refuses to run as root.
    with subprocess.Popen([program, "-q", "pgbouncer.ini"], cwd=tmp_path, user=user) as process:
        try:
            while True:
                assert process.poll() is None
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.02)
            yield port
        finally:
            process.terminate()


def test_pgbouncer_works_with_a_schema_and_passes_no_setting_on(open_store, postgres, pgbouncer):
    def pooled(url):
        return url.replace(f":{postgres.port}/", f":{pgbouncer}/")

    urls = [postgres.fresh_url() for _ in range(2)]
    stores = [open_store(pooled(url)) for url in urls]

    def work(n):
        view = stores[n % 2].view("ana")
        id = say(view, f"tea {n}")
        assert id in [hit.id for hit in view.recall(f"tea {n}", limit=20)]

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(20)))
    for n, store in enumerate(stores):
        store.close()
        assert set(texts(open_store(urls[n]).view("ana").list())) == {f"tea {k}" for k in range(n, 20, 2)}
    for _ in range(4):
        with psycopg.connect(pooled(postgres.url), autocommit=True) as other:
            assert other.execute(_SHOW).fetchall() == postgres.run(_SHOW)
            assert not other.execute("SELECT name FROM pg_prepared_statements").fetchall()


def test_every_table_and_key_starts_with_the_space(open_store, postgres, postgres_url):
    open_store(postgres_url)
    schema = postgres_url.rpartition("%3D")[2]
    indexes = postgres.run(f"SELECT tablename, indexdef FROM pg_indexes WHERE schemaname = '{schema}'")
    ours = tables.columns().keys() - set(tables.SHARED)
    assert {table for table, sql in indexes if "UNIQUE" in sql} >= ours
    assert [sql for table, sql in indexes if table in ours and "(space," not in sql] == []


def _statements():
    """Each piece of the source's SQL, with `{}` where a value is put in."""
    for path in Path(tactful.__file__).with_name("storage").glob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        parts = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
        for node in nodes:
            if isinstance(node, ast.JoinedStr):
                yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in parts:
                yield node.value


def test_every_join_and_subquery_stays_within_the_space():
    names = "|".join(tables.columns().keys() - set(tables.SHARED))
    joins, subqueries = [], []
    for sql in _statements():
        joins += re.findall(rf"JOIN (?:{names})\b.*?(?= WHERE | JOIN |$)", sql)
        subqueries += re.findall(rf"\(\s*SELECT [^()]*(?:\(\w+\) )?FROM (?:{names})\b[^)]*", sql)
    assert len(joins) >= 3 and [sql for sql in joins if not re.search(r"\.space = \w+\.space", sql)] == []
    assert len(subqueries) >= 2 and [sql for sql in subqueries if "space = " not in sql] == []
