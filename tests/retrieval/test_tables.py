import json
from pathlib import Path
from unittest.mock import Mock

import pytest

from tercet.retrieval import readers
from tercet.retrieval.tables import describe, sql
from tercet.retrieval.tables.sql import QueryError
from tests.retrieval.made import Read, indexed

ORDERS = "id,status,Unit Price\n" + "".join(f"{n},{'open' if n % 3 else 'closed'},{n}.5\n" for n in range(1, 334))


@pytest.fixture
def orders():
    return indexed({"orders.csv": ORDERS, "notes.txt": "Private words."})


def test_a_query_sees_every_row(orders):
    found = orders.query("```sql\nSELECT count(*) FROM Orders WHERE status = 'OPEN';\n```")
    assert (found["text"], found["partial"], Path(found["location"]).name) == ("222", False, "orders.csv")
    grouped = orders.query('SELECT status, max("Unit Price") AS top FROM orders WHERE status IN ("closed") GROUP BY 1')
    assert grouped["text"] == "status | top\nclosed | 333.5"
    assert orders.query("SELECT id FROM orders WHERE id < 0")["count"] == 0


def test_a_long_result_says_that_it_is_partial(orders):
    found = orders.query("SELECT id FROM orders")
    assert (found["count"], found["partial"]) == (200, True) and "partial" in found["text"].splitlines()[-1]
    assert orders.query("SELECT printf('%.*c', 100000, 'x')")["partial"]


def test_a_mean_keeps_its_fraction_and_a_decade_does_not(orders):
    found = orders.query("SELECT sum(id) / count(*), 1987 / 10 * 10, 'a/b' FROM orders WHERE id < 3")
    assert found["text"].endswith("1.5 | 1980 | a/b")


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("DELETE FROM orders", "read-only"),
        ("WITH a AS (SELECT 1) UPDATE orders SET id = 0", "read-only"),
        ("SELECT 1; DROP TABLE orders", "read-only"),
        ("ATTACH 'made.db' AS other", "read-only"),
        ("VACUUM INTO 'made.db'", "read-only"),
        ("PRAGMA database_list", "read-only"),
        ("SELECT load_extension('made.db')", "read-only"),
        ("SELECT * FROM read_csv('docs/notes.txt')", "no such table"),
        ("SELECT text FROM passages", r"no such table(?s:.*)orders \(333 rows\)"),
        ('SELECT sum("Price") FROM orders', '"Unit Price" REAL'),
        ("SELECT zeroblob(1000000000)", "too big"),
        ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n", "was stopped"),
        ("", "empty"),
    ],
)
def test_a_query_can_only_read_the_tables(orders, monkeypatch, query, said):
    monkeypatch.setattr(sql, "SECONDS", 0.2)
    with pytest.raises(QueryError, match=said):
        orders.query(query)
    monkeypatch.setattr(sql, "SECONDS", 10)
    assert orders.query("SELECT sum(id) FROM orders")["text"] == "55611"
    assert not Path("made.db").exists()


@pytest.mark.parametrize(
    "content",
    [
        "item,cost\nbolt,1200.5\nnut,-3\n",
        '\ufeffCosts of 2024,\r\n,\r\nitem, cost\r\nbolt, "$1,200.50"\r\n\r\nnut,(3)\r\nTotal,1197.5\r\n',
        "sep=;\nitem;cost\nbolt;1.200,50 €\nnut;−3\n",
        "item\tcost\n\tEUR\nbolt\t１２００.５\nitem\tcost\nnut\t-3\n".encode("utf-16"),
    ],
    ids=range(4),
)
def test_a_table_gives_the_same_result_however_it_was_saved(content):
    found = indexed({"t.CSV": content}).query("SELECT * FROM t")
    assert found["text"].splitlines()[1:] == ["bolt | 1200.5", "nut | -3"]


@pytest.mark.parametrize(
    ("cells", "kind", "values", "note"),
    [
        (["9", "10.0", "n/a"], "INTEGER", ["9", "10", "NULL"], ""),
        (["01234", "98765", "55555"], "TEXT", None, ""),
        (["1", "2", "99999999999999999999"], "TEXT", None, "kept as text because of '9999"),
        (["1", "2", "3", "#DIV/0!"], "INTEGER", ["1", "2", "3", "NULL"], "count as NULL"),
        (["1,234", "5"], "REAL", ["1.234", "5"], "1,234 is taken for 1.234"),
        (["1/2/2024", "13/2/2024 1:05 PM"], "DATE", ["2024-02-01", "2024-02-13 13:05:00"], ""),
        (["1/2/24", "2/13/24", "Mar 5, 2024"], "DATE", ["2024-01-02", "2024-02-13", "2024-03-05"], ""),
        (["1/2/2024", "3/4/2024"], "TEXT", None, "the day or the month first"),
    ],
)
def test_a_column_gets_the_type_that_all_of_its_cells_have(cells, kind, values, note):
    index = indexed({"t.csv": "name;value\n" + "".join(f"x;{cell}\n" for cell in cells)})
    found = index.query("SELECT value FROM t")
    assert index.tables()[0]["columns"][1]["type"] == kind
    assert found["text"].splitlines()[1:] == (values or cells)
    assert [note in each for each in found["notes"]] == ([True] if note else [])


def test_every_cell_is_found():
    assert Read("a.csv", "id,text,author\n7,Hello,Bo,extra\n").lines[1:] == ["Hello", "id: 7; author: Bo; extra"]
    assert Read("b.csv", "Bo,31\nAl,45\n").lines == ["Bo | 31", "Al | 45"]
    assert Read("c.csv", "city,2023,2024\nRiga,5,6\n").lines[1] == "city: Riga; 2023: 5; 2024: 6"
    assert Read("d.csv", "Name,Score,\n,Low,High\nBo,1,2\n").lines[2] == "Name: Bo; Score Low: 1; Score High: 2"


def test_names_that_are_missing_or_taken():
    files = {"a/t.csv": "Bo,31\nAl,45\n", "b/T.csv": "x,X,\n1,2,3\n", "sales-2024.json": json.dumps([{"order": 5}])}
    index = indexed(files | {"prose.jsonl": '{"title": "A", "text": "Words."}'})
    assert describe(index.tables()).splitlines() == [
        "t (2 rows): column1 TEXT ('Bo' | 'Al'), column2 INTEGER (such as 31)",
        "T_2 (1 rows): x INTEGER (such as 1), X_2 INTEGER (such as 2), column3 INTEGER (such as 3)",
        '"sales-2024" (1 rows): "order" INTEGER (such as 5)',
    ]
    assert index.query('SELECT a."order" + b."order" FROM "sales-2024" a, sales_2024 b')["text"] == "10"


def test_the_planner_sees_the_tables_that_bear_on_the_question_first():
    index = indexed({f"t{n}.csv": "a,b\nx,y\n" for n in range(20)} | {"z.csv": "supplier,city\nAcme,Riga\n"})
    described = describe(index.tables(), "List all suppliers", 200)
    assert described.startswith("z (") and described.endswith("more tables are not listed)") and len(described) <= 200


def test_a_row_that_a_search_finds_names_its_table(orders):
    assert [passage.get("table") for query in ("17", "private") for passage in orders.search(query, 1)] == [
        "orders",
        None,
    ]


def test_a_query_reads_no_file_again_and_never_mixes_two_versions(orders, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(readers, "read", Mock(side_effect=AssertionError))
        assert indexed().query("SELECT count(*) FROM orders")["text"] == "333"
    orders.tables()
    assert (
        indexed({"orders.csv": "id,status,Unit Price\n1,open,2\n"}).query("SELECT count(*) FROM orders")["text"] == "1"
    )
    with pytest.raises(QueryError, match="has changed"):
        orders.query("SELECT count(*) FROM orders")


@pytest.mark.parametrize(
    ("rows", "total", "left_out"),
    [
        ("N,a,1\nN,b,2\nN Total,,3\nS,c,4\nTotal S,,4\nGrand Total,,7", "7", "rows 4, 6, 7"),
        ("N,a,1\nN,b,2\n,Sub-total,3\nS,c,4\nTotal,,7", "7", "rows 4, 6"),
        ("Shell,a,1\nTotal,b,1\nTotal Wine,c,5\nEsso,d,4", "11", None),
    ],
    ids=["outline", "subtotal", "firms"],
)
def test_subtotals_are_not_counted_twice(rows, total, left_out):
    found = indexed({"t.csv": f"name,item,cost\n{rows}"}).query("SELECT sum(cost) FROM t")
    assert found["text"] == total
    assert [left_out in note for note in found["notes"]] == ([True] if left_out else [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "# Old\n|k|v|\n|-|-|\n|x|1|\n|y|2|\n# New\n|k|v|\n|-|-|\n|x|10|\n|y|20|\n|**Total**|**30**|"),
        (
            "a.html",
            "<h1>Old</h1><table><tr><th>k<th>v<tr><td>x<td>1<tr><td>y<td>2</table>"
            "<h1>New</h1><table><tr><th>k<th>v<tr><td>x<td><a href='https://x.example'>10</a><tr><td>y<td>20</table>",
        ),
    ],
    ids=["md", "html"],
)
def test_the_tables_in_a_document_can_be_queried(name, content):
    index = indexed({name: content})
    found = index.query("SELECT (SELECT sum(v) FROM a), sum(v) FROM a_table2")
    assert found["text"].endswith("3 | 30") and found["location"].endswith("table 2")
    assert describe(index.tables(), "What is new?").startswith('a_table2 (2 rows, under "New")')
    assert len(describe(index.tables(), "Was ist neu?").splitlines()) == len(index.tables())


def test_a_data_file_keeps_its_name_beside_a_document_with_a_table():
    index = indexed({"t.md": "|k|v|\n|-|-|\n|x|1|\n|y|2|", "t.tsv": "k\tv\nx\t15%\n"})
    assert index.query("SELECT sum(v) FROM t")["text"] == "15"
    assert "v INTEGER in per cent" in describe(index.tables())


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_a_json_number_has_a_decimal_point_whatever_other_columns_have(name):
    records = [{"weight": 1.125, "price": "3,5"}, {"weight": 2.375, "price": "1.200,5"}]
    content = json.dumps(records) if name == "a.json" else "\n".join(map(json.dumps, records))
    assert indexed({name: content}).query("SELECT sum(weight), sum(price) FROM a")["text"].endswith("3.5 | 1204")
