"""The in-memory index, and ranking over what one view can see."""
