import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.models.messages import tokens
from tercet.project import views
from tercet.project.snapshot import Snapshot
from tercet.project.views.lookups import answer, read_requests

FILLER = "".join(f"def step_{n}(x):\n    y = x + {n}\n    return y * 2\n\n\n" for n in range(1500))
SHIPPING = 'def shipping(weight):\n    """The price of a parcel."""\n    return rate_for(weight) + 499\n\n\n'
BIG = f"import os\n\nMAX_PARCELS = 7\n\n\n{FILLER}{SHIPPING}{FILLER.replace('step_', 'stage_')}"
PROJECT = Snapshot.of(
    {
        "shop/big.py": BIG + "def rate_for(weight):\n    return 3\n",
        "shop/cart.py": "from .big import *\n\n\nclass Cart:\n    def total(self):\n        return shipping(2)\n",
        "tests/test_big.py": "import pytest\n\n\ndef test_shipping():\n    assert shipping(1) == 502\n",
        "tests/test_cart.py": "def test_nothing():\n    assert Cart()\n",
        "data.json": "[" + '"filler",' * 20_000 + '"needle"]',
        **{f"lib/m{n}.js": f"export function helper{n}() {{\n  return {n};\n}}\n" for n in range(200)},
    }
)
CHANGED = PROJECT.apply({"shop/big.py": PROJECT["shop/big.py"].replace("+ 499\n\n", "+ 599\n\n"), "new.py": "N = 1\n"})


def test_a_small_project_is_shown_whole():
    shown = views.view(Snapshot.of({"a.py": "A = 1\r\n", "t.py": ""}), "", 1000, hidden=["t.py"])
    assert shown == views.View("a.py\n```python\nA = 1\n```", frozenset(["a.py"]), frozenset(), True)


def test_a_reader_with_tools_gets_the_named_file_and_a_map():
    shown = views.overview(PROJECT, "shipping costs too little, in shop/cart.py.", 2500)
    assert (shown.whole, shown.partial) == ({"shop/cart.py"}, set())
    assert "7506 def shipping(weight)" in shown.text and tokens(shown.text) < 1000
    assert views.overview(Snapshot.of({"a.py": "A = 1\n"}), "", 2500).complete


def test_all_that_a_run_wrote_is_shown_if_it_fits():
    assert views.view(Snapshot(changes={"big.py": BIG}), "", 100_000).complete
    assert "+ 499" in views.view(Snapshot(changes={"big.py": BIG}), "Fix shipping", 3000).text


@pytest.mark.parametrize(
    ("focus", "line"),
    [
        ("Raise the fee in shipping to 599.", "rate_for(weight) + 499"),
        ("Raise the fee in shipping to 599.", "def rate_for(weight):\n    return 3"),
        ("Parcels should be priced higher", "rate_for(weight) + 499"),
        ("Set MAX_PARCELS to 9", "MAX_PARCELS = 7"),
        ('File "/tmp/x/shop/big.py", line 3507, in <module>\nValueError', "y = x + 700\n"),
        ("helper137 is off by one", "return 137;"),
        ("Drop `needle` from data.json", '"needle"]'),
    ],
)
def test_the_relevant_part_is_shown_and_a_larger_window_costs_no_more(focus, line):
    for room in 2000, 1_000_000:
        shown = views.view(PROJECT, focus, room)
        assert line in shown.text and "left out" in shown.text and not shown.complete
        assert tokens(shown.text) <= min(room, 5000) and "shop/big.py" not in shown.whole


def test_what_the_run_changed_stays_in_view():
    shown = views.view(CHANGED, "", 3000, wanted=["lib/m9.js"])
    assert "+ 599" in shown.text and "shop/big.py" in shown.partial and {"new.py", "lib/m9.js"} <= shown.whole


def test_the_reviewer_sees_the_diff_its_surroundings_and_the_callers():
    shown = views.change_view(CHANGED.apply({"data.json": None, "t.py": "T"}), "", 100_000, hidden=["t.py"])
    assert "-    return rate_for(weight) + 499\n+    return rate_for(weight) + 599" in shown.text
    assert all(part in shown.text for part in ("def stage_0", "N = 1", "data.json: deleted", "shop/cart.py:6: return"))
    assert tokens(shown.text) < 1000 and "\nt.py" not in shown.text and shown.whole == {"new.py"}


def test_the_tester_sees_the_interface_and_no_body():
    code = (
        '@app.route("/items")\ndef items(page=1):\n    """List them."""\n    return SECRET\n\n\n'
        'def main():\n    parser.add_argument(\n        "--size",\n        type=int,\n    )\n'
    )
    page = '<p>Hello</p>\n<input id="amount">\n'
    script = "// Adds.\nfunction add(a, b) {\n  return SECRET;\n}\napp.post('/sum', add);\n"
    shown = views.interface(Snapshot(changes={"app.py": code, "index.html": page, "a.js": script}), "", 2000)
    parts = ('route("/items")', "def items(page=1):", "List them.", '"--size", type=int', 'id="amount"', "'/sum'")
    assert all(part in shown for part in (*parts, "// Adds.\nfunction add(a, b)")) and "SECRET" not in shown
    shown = views.interface(CHANGED, "Raise the fee", 2000)
    assert "def shipping(weight):" in shown and "599" not in shown and tokens(shown) < 200
    assert "def test_shipping" in views.test_sample(CHANGED, "Raise the fee", 2000)


@pytest.mark.parametrize(
    ("request_", "parts"),
    [
        ("READ cart.py", ["shop/cart.py\n```python\nfrom .big"]),
        ("- **FILE** `shop/big.py:3-3`", ["(lines 3 to 3 of", "```python\nMAX_PARCELS = 7\n```"]),
        ("READ shop/big.py", ["import os", "For more: READ shop/big.py:", "  6 step_0"]),
        ("READ shop/big.py:99999-100000", ["has 15012 lines"]),
        ("READ shop/", ["shop/big.py\nshop/cart.py"]),
        ("READ /etc/passwd", ["no text file /etc/passwd"]),
        ("Symbol: Cart.total()", ["inside Cart", "return shipping(2)"]),
        ("SYMBOL MAX_PARCELS", ["shop/big.py:3: MAX_PARCELS = 7"]),
        ('SEARCH "SHIPPING("', ["shop/cart.py:6: return shipping(2)", "tests/test_big.py:5:"]),
        ("SEARCH return", ["There are more"]),
        ("SEARCH (a+)+$", ["No line has"]),
    ],
)
def test_requests(request_, parts):
    text = answer(read_requests(f"I need to look first.\n{request_}\n"), PROJECT, 2000).text
    assert [part for part in parts if part not in text] == []


def test_prose_and_edits_are_not_requests():
    assert read_requests("Read the file first.\nSearch is slow.\nREADME.md\n<<<<<<< SEARCH\nSEARCH\n") == []


@given(
    st.dictionaries(
        st.sampled_from(["a.py", "b.js", "c.md", "tests/test_a.py"]),
        st.lists(st.sampled_from(["def f():\n", "  x\n", "\n", "class C:\n", "文" * 300, "```\r\n", "{" * 900])).map(
            "".join
        ),
    ),
    st.integers(50, 1500),
)
def test_every_view_stays_within_its_room(files, room):
    project = Snapshot.of(files).apply({"a.py": files.get("a.py", "") + "def g():\n    f()\n"})
    texts = [
        views.view(project, "f in a.py", room).text,
        views.change_view(project, "f", room).text,
        views.interface(project, "f", room),
        views.test_sample(project, "f", room),
        answer(read_requests("READ a.py\nSYMBOL f\nSEARCH x"), project, room).text,
    ]
    assert max(map(tokens, texts)) <= room
