"""Claude Code: the hook, the process that does its work, and its installer."""
