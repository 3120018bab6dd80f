"""What an open store does by itself, and what it finishes when it closes."""

from tactful.engine import audit_log, vectors
from tactful.engine.audit_log import write_down_reads
from tactful.engine.core import Engine


def _finish_scrub(engine: Engine) -> None:
    engine.scrub(patience=0.01)  # Writers wait meanwhile.


def schedule(engine: Engine) -> None:
    _finish_scrub(engine)  # One that an earlier process had to leave.
    engine.background.every(2, "record reads", lambda: write_down_reads(engine))
    engine.background.every(0.5, "finish an erasure", lambda: _finish_scrub(engine))
    engine.background.every(1, "embed stored text", lambda: vectors.backfill(engine))
    engine.background.every(10, "trim the cache", lambda: engine.index.trim())
    engine.background.every(600, "trim the audit log", lambda: audit_log.trim(engine))
    engine.journal.write_down = lambda: audit_log.catch_up(engine)


def close(engine: Engine) -> None:
    if engine.background.stopping.is_set():
        return
    engine.background.stop()
    engine.background.attempt("record reads", lambda: write_down_reads(engine))
    engine.background.attempt("trim the audit log", lambda: audit_log.trim(engine))
    engine.background.attempt("finish an erasure", lambda: _finish_scrub(engine))
    engine.space.database.close()
    engine.index.clear()
