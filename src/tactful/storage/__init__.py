"""All SQL lives here. Each function takes a transaction on one space, on either database."""
