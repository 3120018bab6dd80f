"""What the store learns from its turns and notes, without ever widening an audience."""
