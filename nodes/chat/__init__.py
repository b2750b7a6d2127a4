"""The steps of chat. Each reads the state as a `Conversation`.

`start` checks the input. `router` ends the chat, or has `selection` pick a speaker. `speakers` takes the turn, a
model's through `model_turn`, and `subteam` that of an inner team. `parallel` has several take theirs at once. `tools`
makes the calls. `summary` ends the chat.
"""
