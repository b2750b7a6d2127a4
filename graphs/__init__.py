"""The three workflows. `chatchain`, `rewoo` and `chat` each export `graph` and `build_graph`."""
