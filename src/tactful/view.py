"""A person, alone or in a room."""

from tactful.face.knowing import Knowing
from tactful.face.tooling import Tooling


class View(Knowing, Tooling):
    """Every read and write of memory goes through a view. Make one with `store.view`.

    It is cheap to make, safe to share between threads, and judged by the permissions of each moment.
    """
