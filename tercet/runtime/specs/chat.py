from tercet.runtime.specs.spec import Spec

CHAT = Spec(
    command="chat",
    graph="chat",
    description="Let a team of agents talk until a rule ends the conversation.",
    text="message",
    inputs=("message", "messages"),
    options=("team", "sandbox"),
    outputs={"messages": [], "summary": "", "files": {}, "chats": []},
    operators={"sandbox": "--sandbox"},
    privileges=("sandbox",),
)
