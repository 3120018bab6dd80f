"""A reader for each format of history."""
