"""The HTTP API, MCP and the console: thin layers over views, with no access logic of their own."""
