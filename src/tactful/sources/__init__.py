"""The history that people already have: reading agents' transcripts and chat exports, and storing them."""
