"""The members of a room, as listeners."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

from tactful.access.model import Accounts


@dataclass(frozen=True, slots=True)
class Members(Collection[Accounts]):
    """A set for each of thousands would take a view's time, and then the garbage collector's."""

    unlinked: tuple[str, ...]
    linked: tuple[Accounts, ...]

    @classmethod
    def of(cls, accounts: Iterable[str], links: Mapping[str, Accounts]) -> "Members":
        listed = tuple(accounts)
        if not links:
            return cls(listed, ())
        linked = dict.fromkeys(links[account] for account in listed if account in links)
        return cls(tuple(account for account in listed if account not in links), tuple(linked))

    def __iter__(self) -> Iterator[Accounts]:
        return chain(self.linked, map(frozenset, zip(self.unlinked)))

    def __len__(self) -> int:
        return len(self.unlinked) + len(self.linked)

    def __contains__(self, person: object) -> bool:
        if isinstance(person, frozenset) and len(person) == 1:
            return min(person) in self.unlinked
        return person in self.linked
