"""Reading the history that people already have: agents' transcripts and chat exports."""

from tactful.sources.files import SourceFile, list_files
from tactful.sources.formats import FORMATS
from tactful.sources.reading import read, read_file, read_files
from tactful.sources.records import Conversation, Message, Note, Person, Reason, Record, Skip

__all__ = [
    "FORMATS",
    "Conversation",
    "Message",
    "Note",
    "Person",
    "Reason",
    "Record",
    "Skip",
    "SourceFile",
    "list_files",
    "read",
    "read_file",
    "read_files",
]
