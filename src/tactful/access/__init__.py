"""Who may hear and who may change a memory. Nothing here reads a database."""
