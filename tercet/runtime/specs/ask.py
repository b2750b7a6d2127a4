from tercet.runtime.specs.spec import Spec

ASK = Spec(
    command="ask",
    graph="rewoo",
    description="Research a question in documents or on the web, and answer it with citations.",
    text="question",
    inputs=("question", "messages", "docs", "search", "plan", "short", "sources_only", "review_plan"),
    options=("tools", "mcp", "embedder", "concurrency"),
    outputs={
        "answer": "",
        "basis": "",
        "short": False,
        "partial": False,
        "steps": [],
        "sources": [],
        "support": [],
        "notes": [],
    },
    paths=("docs",),
    operators={"tools": "--tool", "mcp": "--mcp", "embedder": "--embedder"},
)
