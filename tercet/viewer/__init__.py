"""A page for watching, replaying and steering runs. It needs no network and no build step."""
