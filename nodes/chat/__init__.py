"""The steps of chat. Each reads the state as a `Conversation`.

`start` checks the input. `router` ends the chat, or has `selection` pick a speaker. `speakers` takes the turn, a
model's through `model_turn`, with the prompt that `transcript` and `memory` make. `parallel` has several take theirs at
once. `tools` makes the calls. `summary` ends the chat. The help for small models is in `tercet.teams.small_models`.
"""
