"""The public calls, grouped by topic. They validate, and leave the work to the layers below."""
