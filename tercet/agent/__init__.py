"""The one tool loop. `history` is what an agent has said and been told, and `loop.step` is its model's next move.

A graph keeps the history in its state and has two nodes: one calls `step`, and one runs the `pending` calls.
Write entries to an `APPEND` field as a tuple. LangGraph turns a written list of dicts with roles into message objects.
"""
