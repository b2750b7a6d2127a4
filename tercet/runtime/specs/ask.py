from tercet.runtime.specs.spec import Spec

ASK = Spec(
    command="ask",
    graph="rewoo",
    description="Research a question in documents or on the web, and answer it with citations.",
    text="question",
    inputs=("question", "docs", "search", "plan", "short", "review_plan"),
    options=("tools", "concurrency"),
    outputs={"answer": "", "basis": "", "steps": [], "sources": [], "notes": []},
    paths=("docs",),
    operators={"tools": "--tool"},
)
