"""Each workflow's state, steps and parsers."""
