from itertools import zip_longest

import pytest
from pypdf.generic import NameObject

from tests.retrieval.made import Read, indexed, names, pdf, saved, tables


def page(rows, lefts=(20, 110, 200), bold=(), top=270):
    """Drawn cell by cell, as Word does. A cell's lines are parted by a slash."""
    commands = []
    for number, row in enumerate(rows):
        for left, cell in zip(lefts, row, strict=False):
            for at, line in enumerate(cell.split("/")):
                font = "B" if number in bold else "F"
                commands.append(f"BT /{font} 9 Tf {left} {top - 11 * at} Td ({line}) Tj ET")
        top -= 16 + 11 * max(cell.count("/") for cell in row)
    return " ".join(commands).encode()


def document(*pages, rotation=0):
    writer = pdf(*pages)
    for each in writer.pages:
        each["/Resources"]["/Font"][NameObject("/B")] = names(Subtype="/Type1", BaseFont="/Helvetica-Bold")
        each.rotate(rotation)
    return saved(writer)


PRICES = [["Item", "Count", "Price"], ["Bolt", "12", "3.50"], ["Nut", "", "0.20"], ["Pin", "7", "1"]]
ROWS = ["Bolt,12,3.5", "Nut,,0.2", "Pin,7,1"]
LABELLED = ["Item: Bolt; Count: 12; Price: 3.50", "Item: Nut; Price: 0.20", "Item: Pin; Count: 7; Price: 1"]


@pytest.mark.parametrize("rotation", [0, 90])
def test_rows_keep_their_headers_and_an_empty_cell_shifts_nothing(rotation):
    drawn = page([["Our prices, as of this year, are these:"], *PRICES, ["They hold until further notice is given."]])
    turned = b"0 1 -1 0 300 0 cm " if rotation else b""
    read = Read("a.pdf", document(turned + drawn, rotation=rotation))
    assert read.lines[1:-1] == ["Item | Count | Price", *LABELLED]
    assert read.lines[0].startswith("Our prices") and read.lines[-1].startswith("They hold")


def test_a_table_of_words_with_wrapped_cells():
    rows = [["Team", "Duty", "Lead"], ["Night/shift", "Locks the/doors", "Bo"], ["Day", "Opens", "Al/Berg"]]
    assert Read("a.pdf", document(page(rows, bold=[0]))).lines[1:] == [
        "Team: Night shift; Duty: Locks the doors; Lead: Bo",
        "Team: Day; Duty: Opens; Lead: Al Berg",
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [["Name", "Bo Berg"], ["City", "Riga"], ["Age", "31"]],
        [["1", "Introduction", "3"], ["2", "Method", "7"], ["3", "Results", "9"]],
    ],
    ids=["a form", "contents"],
)
def test_what_has_no_sure_header_stays_as_it_was(rows):
    assert Read("a.pdf", document(page(rows))).text.split() == " ".join(map(" ".join, rows)).split()


def test_a_table_that_cannot_be_trusted_is_text_and_is_named():
    index = indexed({"a.pdf": document(page([["Sex", "Total", "Total"], ["F", "1", "2"], ["M", "3", "4"]]))})
    assert index.tables() == [] and "page 1: a table is searched as text" in index.refresh()[0]
    assert Read("docs/a.pdf").lines == ["Sex | Total | Total", "F | 1 | 2", "M | 3 | 4"]


@pytest.mark.parametrize("repeated", [PRICES[:1], []])
def test_a_table_runs_on_over_pages(repeated):
    pages = page([*PRICES, ["Page 1 of the list of all our prices"]]), page([*repeated, *PRICES[1:]])
    index = indexed({"list.pdf": document(*pages)})
    found = index.query("SELECT count(*), sum(Count) FROM list")
    assert found["text"].endswith("6 | 38") and "inferred from its layout" in found["notes"][0]
    assert Read("docs/list.pdf").lines[-3:] == LABELLED


def grid(rows, lefts=(20, 110, 200, 280), top=270):
    """A page of rows inside rules."""
    ys = [top + 11]
    for row in rows:
        ys.append(ys[-1] - 16 - 11 * max(cell.count("/") for cell in row))
    rules = [f"{lefts[0] - 4} {y} m {lefts[-1] - 4} {y} l S" for y in ys]
    rules += [f"{x - 4} {ys[0]} m {x - 4} {ys[-1]} l S" for x in lefts]
    return page(rows, lefts, top=top) + " ".join(["", *rules]).encode()


def test_a_table_drawn_column_by_column():
    columns = [page([[row[at]] for row in PRICES], [left]) for at, left in enumerate((20, 110, 200))]
    assert tables("a.pdf", document(b" ".join(columns))) == [ROWS]


def test_text_that_a_size_below_zero_turns_upright():
    drawn = page(PRICES).replace(b" 9 Tf", b" -9 Tf").replace(b" Td", b" Tm").replace(b"Tf ", b"Tf -1 0 0 -1 ")
    assert tables("a.pdf", document(drawn)) == [ROWS]


def test_a_ruled_table_goes_on_after_a_page_break_inside_a_row():
    first = [["Item", "Count", "Use"], ["Bolt", "12", "Doors"], ["Nut", "7", "Gates and"]]
    found = tables("a.pdf", document(grid(first), grid([["", "", "fences"], ["Pin", "", "Hinges"]])))
    assert found == [["Bolt,12,Doors", "Nut,7,Gates and fences", "Pin,,Hinges"]]


def test_each_table_has_its_own_caption():
    upper, lower = page([["Table 1: Spring"], *PRICES]), page([["Table 2: Autumn"], *PRICES], top=160)
    found = indexed({"a.pdf": document(upper + b" " + lower)}).tables()
    assert [table["surveyed"]["heading"] for table in found] == ["Table 1: Spring", "Table 2: Autumn"]


def test_a_report_with_group_headings_and_totals():
    rows = [["Item", "Count", "Price"], ["North"], ["   Bolt", "12", "3"], ["   Nut", "7", "2"], ["Total:", "19", "5"]]
    rows += [["South"], ["   Pin", "4", "1"], ["Total:", "4", "1"]]
    drawn = page(rows).replace(b"Td (   ", b"Td 8 0 Td (")
    assert tables("a.pdf", document(drawn)) == [["Bolt,12,3", "Nut,7,2", "Pin,4,1"]]


@pytest.mark.parametrize(("title", "over"), [("Our prices", ""), ("", "Continued from page one")])
def test_a_line_above_the_header_does_not_part_a_table(title, over):
    pages = [page([[line], *PRICES], bold=[1], top=240) for line in (title, over)]
    assert tables("a.pdf", document(*pages)) == [ROWS * 2]


def test_a_table_runs_on_in_the_next_column_of_its_page():
    drawn = grid(PRICES, (20, 60, 100, 140)) + b" " + grid(PRICES, (160, 200, 240, 280))
    assert tables("a.pdf", document(drawn)) == [ROWS * 2]


def test_the_next_heading_is_no_row():
    heading = page([["5.1", "Terms of sale"]], top=196).replace(b" 9 Tf", b" 12 Tf")
    assert tables("a.pdf", document(page(PRICES) + b" " + heading)) == [ROWS]


def test_a_caption_under_the_last_part_is_the_whole_table_s():
    (table,) = indexed({"a.pdf": document(page(PRICES), page([*PRICES, ["Table 4: Prices"]]))}).tables()
    assert (table["rows"], table["surveyed"]["heading"]) == (6, "Table 4: Prices")


def test_a_narrower_table_under_another_is_its_own():
    upper = [["Item", "Jan", "Feb", "Mar", "Apr"], ["Bolt", "1", "2", "3", "4"], ["Nut", "5", "6", "7", "8"]]
    lower = [["Costs"], ["Depot", "Rent", "Heat"], ["Ghent", "90", "15"], ["Riga", "70", "25"]]
    rules = b" 16 217 m 150 217 l S 16 201 m 150 201 l S"
    drawn = page([*upper, *lower], (20, 70, 120, 170, 220)) + rules
    assert tables("a.pdf", document(drawn)) == [["Bolt,1,2,3,4", "Nut,5,6,7,8"], ["Ghent,90,15", "Riga,70,25"]]


LEFT = [["Item", "Count"], ["Bolt", "12"], ["Nut", "7"], ["Pin", "31"]]
RIGHT = [["Depot", "Vans"], ["Ghent", "4"], ["Riga", "9"], ["Oslo", "2"]]


def rows_of(*listed):
    return [",".join(row) for rows in listed for row in rows[1:]]


@pytest.mark.parametrize(
    ("left", "right", "top", "rules"),
    [
        (LEFT[:3], RIGHT, 270, b""),
        (LEFT, RIGHT[:3], 270, b""),
        (LEFT, RIGHT, 254, b""),
        (LEFT, RIGHT, 262, b""),
        (LEFT, RIGHT, 270, b"16 265 m 100 265 l S 176 265 m 260 265 l S"),
    ],
    ids=["right longer", "left longer", "a row lower", "half a row lower", "a rule under each header"],
)
def test_unruled_tables_side_by_side(left, right, top, rules):
    drawn = b" ".join([page(left, (20, 70), bold=[0]), page(right, (180, 230), bold=[0], top=top), rules])
    assert tables("a.pdf", document(drawn)) == [rows_of(left), rows_of(right)]


@pytest.mark.parametrize("draw", [page, grid])
@pytest.mark.parametrize("more", [RIGHT, RIGHT[:3]])
def test_a_table_goes_on_in_a_second_group_of_columns(draw, more):
    rows = [[*one, *other] for one, other in zip_longest(LEFT, [LEFT[0], *more[1:]], fillvalue=[])]
    drawn = draw(rows, (20, 80, 140, 200, 260))
    assert tables("a.pdf", document(drawn, drawn)) == [rows_of(LEFT, more) * 2]


@pytest.mark.parametrize(
    "rows",
    [
        "Item,Count,Unit,Amount Bolt,2,box,60 Nut,7,bag,40 ,,Shipping,5 ,,Total,105",
        "Item,Count,Price,Amount Bolt,2,30,60 Nut,8,5,40 ,,Shipping,5 ,,Tax,21",
        "Town,Wards,Month,Votes Riga,4,May,60 ,4,June,40 Oslo,9,May,75 ,9,June,30 ,,Share,55",
    ],
)
def test_closing_rows_on_the_right_do_not_part_a_table(rows):
    drawn = page([row.split(",") for row in rows.split()], (20, 130, 180, 240), bold=[0])
    assert len(tables("a.pdf", document(drawn))) == 1


def test_what_may_be_one_table_or_two_is_named():
    drawn = page([[*one, *other] for one, other in zip(LEFT, RIGHT, strict=True)], (20, 80, 140, 200))
    found = indexed({"a.pdf": document(drawn)}).query("SELECT count(*) FROM a")
    assert found["text"] == "3" and "from Depot on may be another table" in found["notes"][-1]


def test_a_result_gives_the_rows_under_each_heading():
    rows = [["Item", "Count"], ["North"], ["Bolt", "12"], ["Nut", "7"], ["South"], ["Pin", "4"], ["Rod", "5"]]
    index = indexed({"a.pdf": document(page(rows, bold=[0, 1, 4]))})
    found = index.query("SELECT sum(Count) FROM a WHERE rowid BETWEEN 3 AND 4")
    assert found["text"] == "9" and "'North' (rowid 1 to 2), 'South' (rowid 3 to 4)" in " ".join(found["notes"])
