"""The order of turns is kept up as rows arrive, and must equal one worked out from the visible rows alone."""

from itertools import pairwise

import numpy as np
import pytest

from tactful.index.threads import Threads

HOUR = 3600 * 10**6


@pytest.mark.parametrize("seed", range(30))
def test_conversations_do_not_depend_on_arrival_or_on_hidden_turns(seed):
    rng, size = np.random.default_rng(seed), 60
    stamps = rng.permutation(size)
    session, at = rng.integers(0, 4, size) << 20, stamps * HOUR + rng.integers(0, 3 * HOUR, size)
    columns = {"home": np.zeros(size, int), "session": session, "stamp": stamps, "at": at}
    threads = Threads()
    for rows in np.split(np.arange(size), np.sort(rng.integers(0, size, 25))):
        threads = threads.extended(rows, columns.__getitem__)

    def expected(visible):
        rows = sorted(np.flatnonzero(visible), key=lambda row: (session[row], stamps[row]))
        apart = [session[a] != session[b] or abs(at[b] - at[a]) > 4 * HOUR for a, b in pairwise(rows)]
        return [rows, [True, *apart][: len(rows)]]

    assert [threads.rows.tolist(), threads.opens.tolist()] == expected(np.ones(size, bool))
    for share in (0, 0.2, 0.9):
        visible = rng.random(size) < share
        assert [one.tolist() for one in threads.among(visible, at)] == expected(visible)
