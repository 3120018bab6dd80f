"""What the store learns about people, without ever widening an audience."""
