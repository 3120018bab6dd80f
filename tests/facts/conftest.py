from itertools import count

import pytest
from facts.chat import play

import tactful


@pytest.fixture(scope="session")
def after():
    """Plays a script as a new person in a store with the default model, dreams, and returns their view."""
    people = count()
    with tactful.open(":memory:", background=False, mode="pro") as store:

        def after(script):
            play(view := store.view(f"person{next(people)}"), script)
            store.dream()
            return view

        yield after
