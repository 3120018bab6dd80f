"""A view's tools for function-calling APIs."""

from tactful.face.reading import Reading
from tactful.face.writing import Writing


class Tooling(Writing, Reading):
    pass
