from tactful.facts.record import HANDLE

__all__ = ["HANDLE"]
