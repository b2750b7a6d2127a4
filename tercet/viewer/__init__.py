"""A read-only page for watching and replaying runs. It needs no network and no build step."""
