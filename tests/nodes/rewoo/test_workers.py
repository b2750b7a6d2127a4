import json
import sys

import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.tools import create_retriever_tool
from langchain_core.vectorstores import InMemoryVectorStore
from pydantic import BaseModel

from tercet import InputError
from tercet.graphs.rewoo import build_graph
from tests.conftest import write
from tests.nodes.rewoo.conftest import COUNT, ask
from tests.scripted import Script, plan
from tests.scripts.ask import verdicts


def test_a_count_is_made_over_all_rows_and_the_query_is_its_source(orders):
    script = Script(plan=plan(("SQL", COUNT)), solve="There are 800 open orders.", judge=verdicts((True, "800")))
    result = ask(script, "How many orders are open?", docs=orders, sources_only=True)
    assert all(word in script.of("plan")[0].text for word in ("SQL", "orders", "supplier", "status"))
    assert [(source["title"], source["text"]) for source in result["sources"]] == [(COUNT, "800")]
    assert (result["answer"], result["partial"]) == ("There are 800 open orders [1].", False)
    assert result["support"][0]["quote"] == "800" and COUNT in script.of("judge")[0].text


def test_a_name_with_a_space_is_quoted_by_code():
    write("price-list.csv", "item,Unit Price\nbolt,2\nUnit Price,3\n")
    query = "SELECT SUM(Unit Price) FROM price-list WHERE item <> 'Unit Price'"
    assert ask(Script(), docs="price-list.csv", plan=f"#E1 = SQL[{query}]")["steps"][0]["output"] == "2"


@pytest.mark.parametrize("code", ["01067", "12345678901234567890123"])
def test_a_code_keeps_its_digits_from_one_query_to_the_next(code):
    write("towns.csv", f"town,zip\nDresden,{code}\nBonn,53111\n")
    steps = "#E1 = SQL[SELECT zip FROM towns WHERE town = 'Dresden']\n#E2 = SQL[SELECT town FROM towns WHERE zip = #E1]"
    assert ask(Script(), docs="towns.csv", plan=steps)["steps"][1]["output"] == "Dresden"


def test_a_bad_query_goes_back_to_the_planner(orders):
    script = Script(plan=[plan(("SQL", "SELECT state FROM orders")), plan(("SQL", COUNT))])
    result = ask(script, "How many orders are open?", docs=orders)
    assert [step["status"] for step in result["steps"]] == ["error", "ok"]
    assert "no such column" in script.of("plan")[1].last and not result["partial"]


def test_sql_is_offered_only_for_tables(docs):
    script = Script()
    ask(script, docs=docs)
    assert "SQL" not in script.of("plan")[0].text
    with pytest.raises(InputError, match="SQL needs"):
        ask(script, docs=docs, plan="#E1 = SQL[SELECT 1]")


@pytest.mark.parametrize(
    ("steps", "gap"),
    [
        ("#E1 = Search[open orders]", "of the 1,200 rows of the table orders"),
        ("#E1 = SQL[SELECT id FROM orders]", "#E1 gave more"),
        (f"#E1 = SQL[{COUNT}]\n#E2 = SQL[DROP TABLE orders]", "#E2 failed"),
    ],
)
def test_an_answer_from_part_of_the_evidence_says_so(orders, steps, gap):
    result = ask(Script(), "List all open orders", docs=orders, plan=steps)
    assert result["partial"] and "partial" in result["answer"] and gap in result["answer"]


@pytest.fixture
def store():
    vectors = InMemoryVectorStore(DeterministicFakeEmbedding(size=8))
    vectors.add_documents([Document("Otters swim.", metadata={"title": "Otters", "source": "wiki/otters"})])
    return vectors


@pytest.mark.parametrize("form", ["store", "retriever", "retriever as a tool", "retriever tool"])
def test_a_retrievers_documents_are_sources(store, form):
    options, tool = {
        "store": ({"retriever": store}, "Search"),
        "retriever": ({"retriever": store.as_retriever()}, "Search"),
        "retriever as a tool": ({"tools": [store.as_retriever(name="wiki")]}, "wiki"),
        "retriever tool": ({"tools": [create_retriever_tool(store.as_retriever(), "wiki", "Looks up.")]}, "wiki"),
    }[form]
    result = ask(Script(plan=plan((tool, "otters")), solve="Otters swim [1]."), "What do otters do?", options)
    assert [(each["title"], each["location"], each["text"]) for each in result["sources"]] == [
        ("Otters", "wiki/otters", "Otters swim.")
    ]
    assert result["answer"] == "Otters swim [1]."


@pytest.mark.parametrize("step", [("SQL", COUNT), ("Grep", "Supplier 77 "), ("List", "*")])
def test_nothing_is_embedded_until_a_search_needs_it(orders, step):
    graph = build_graph(Script(plan=plan(step)).model, embedder=DeterministicFakeEmbedding(size=8))
    events = graph.stream({"question": "How many?", "docs": orders}, stream_mode="custom")
    assert "embedding" not in [event.get("label") for event in events]


def test_embedding_shows_its_progress(docs):
    graph = build_graph(Script().model, embedder=DeterministicFakeEmbedding(size=8))
    events = [each for each in graph.stream({"question": "Q?", "docs": docs}, stream_mode="custom") if "total" in each]
    assert events[-1] == {"event": "progress", "label": "embedding", "done": 1, "total": 1}
    with pytest.raises(InputError, match="embedder"):
        build_graph(embedder="nonsense")


class Line(BaseModel):
    name: str
    count: int


def test_a_tool_gets_typed_arguments_with_nested_references():
    received = []

    async def order(lines: list[Line], urgent: bool = False) -> str:
        """Places an order."""
        received.append((lines, urgent))
        return "placed"

    arguments = {"lines": [{"name": "#E1", "count": "#E2"}], "urgent": True}
    script = Script(plan=plan(("LLM", "Name?"), ("Calculator", "2 + 1"), ("order", arguments)), other='a 6" "bolt"')
    step = ask(script, options={"tools": [order]})["steps"][2]
    assert received == [([Line(name='a 6" "bolt"', count=3)], True)]
    assert json.loads(step["input"])["lines"] == [{"name": 'a 6" "bolt"', "count": 3}]
    assert '"count"' in script.of("plan")[0].text


def test_an_mcp_servers_tools_are_workers(cli, server):
    write("adder.py", SERVER)
    write("mcp.json", json.dumps({"mcpServers": {"sums": {"command": sys.executable, "args": ["adder.py"]}}}))
    write("plan.txt", '#E1 = Calculator[4]\n#E2 = add[{"a": #E1, "b": 38}]\n#E3 = Read[memo]')
    result = cli("ask", "Sum?", "--mcp", "mcp.json", "--plan", "plan.txt", "--json").json
    assert (result["steps"][1]["output"], result["sources"][0]["text"]) == ("42", "42")
    assert result["steps"][2]["output"] == "The server's memo"  # and not the worker of that name


SERVER = """
from mcp.server.mcpserver import MCPServer

server = MCPServer("sums")


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool(name="Read")
def read(name: str) -> str:
    return f"The server's {name}"


server.run()
"""


def test_a_long_table_in_a_document_is_queried_or_the_answer_is_partial():
    rows = "".join(f"|{n}|Supplier {n} of many fine goods|{'open' if n % 3 else 'closed'}|\n" for n in range(1, 601))
    write("orders.md", f"Parental leave lasts 16 weeks.\n\n|id|supplier|status|\n|-|-|-|\n{rows}")
    counted = ask(Script(plan=plan(("SQL", COUNT))), "How many orders are open?", docs="orders.md")
    assert (counted["sources"][0]["text"], counted["partial"]) == ("400", False)
    searched = ask(Script(), "How many orders are open?", docs="orders.md", plan="#E1 = Search[open]")
    assert "of the 600 rows of the table orders" in searched["answer"]
    one_row = Script(plan=plan(("Search", "Supplier 77"), exhaustive=False))
    assert not ask(one_row, "Is the order of Supplier 77 open?", docs="orders.md")["partial"]
