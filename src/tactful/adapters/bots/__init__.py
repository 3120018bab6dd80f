"""What every group bot needs, whatever its platform. An adapter only translates its library's events."""

from tactful.adapters.bots.chat import ChatMemory
from tactful.adapters.bots.events import Group, Listing, Place, Said, Send
from tactful.adapters.bots.memory import BotMemory

__all__ = ["BotMemory", "ChatMemory", "Group", "Listing", "Place", "Said", "Send"]
