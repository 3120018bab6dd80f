"""From the memories that one view can see, and a query, to scores."""
