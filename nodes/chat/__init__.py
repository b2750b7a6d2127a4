"""The steps of chat. Each takes a `Scene`, which is the state as a turn needs it.

`start` checks the input. `router` ends the chat, or has `selection` pick a speaker. `speakers` takes the turn, through
`model_turn` or `code_turn`, and `subteam` that of an inner team. `tools` makes the calls. `summary` ends the chat.
"""
