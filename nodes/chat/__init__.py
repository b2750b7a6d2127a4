"""The chat workflow: a router picks each speaker, until a named rule ends the conversation."""
