"""The store's calls for learning and for accounts."""

from tactful.face.base import StoreBase
from tactful.inputs import Name, checked
from tactful.learning import identity
from tactful.learning.dreaming import Dream, Dreamer, Job
from tactful.learning.identity import Suggestion


class Dreaming(StoreBase):
    def _schedule_dreaming(self) -> None:
        self._dreamer = Dreamer(self._engine)
        self._dreamer.schedule()
        self._engine.queues["learning"] = self._dreamer.count_pending

    def _stop_dreaming(self) -> None:
        self._dreamer.stop()

    @checked
    def dream(self, *, skip_unreadable: bool = False) -> Dream:
        """Learn from everything stored so far, do the upkeep, and report what changed and what failed.

        `skip_unreadable` moves the language model past any turn for which it gives no valid output.
        """
        return self._dreamer.dream(skip_unreadable)

    def jobs(self) -> list[Job]:
        """The learning that is unfinished, failures first."""
        return self._dreamer.jobs()

    @checked
    def link_accounts(self, account: Name, other: Name) -> list[str]:
        """Confirm that two accounts are one person, and return all of theirs."""
        return identity.link(self._engine, account, other)

    @checked
    def unlink_account(self, account: Name) -> None:
        """Make an account its own person again. It keeps what it wrote."""
        identity.unlink(self._engine, None, account)

    @checked
    def accounts(self, account: Name) -> list[str]:
        """All the accounts of the person who has this one."""
        return identity.accounts_of(self._engine, account)

    def account_suggestions(self) -> list[Suggestion]:
        """Pairs of accounts that each named the other as their own. A suggestion changes nothing."""
        return identity.suggestions(self._engine)
