"""The HTTP API and its client, MCP and the console: thin layers over views, with no access logic."""
