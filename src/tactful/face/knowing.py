"""A view's calls for what has been learned."""

from tactful.face.reading import Reading
from tactful.face.writing import Writing


class Knowing(Writing, Reading):
    pass
