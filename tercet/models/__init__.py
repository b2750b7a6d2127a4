"""The model layer. Workflows reach every provider through `Caller`."""
