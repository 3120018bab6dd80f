"""Choosing and packing the block that goes into a prompt."""
