"""Moving data out of a store and back: exports, restores and backups."""
