"""Random tables, printed by Chromium, LibreOffice, LaTeX and reportlab, with their right values for benchmarks.tables.

Arguments: a new folder, a seed, and the number of files for each program.
"""

import json
import random
import subprocess
import sys
import textwrap
from html import escape
from pathlib import Path
from types import SimpleNamespace

WORDS = """amber basin cable delta engine fabric garden harbour island joint kettle lantern meadow needle orchard pump
quarry ribbon saddle timber valve wagon yard""".split()  # noqa: SIM905
PROSE = (
    "The figures below were gathered from all of the depots during the year, and have been checked against the books. "
)


def table(chance):
    def words(least, most):
        return " ".join(chance.choices(WORDS, k=chance.randint(least, most))).capitalize()

    kinds = {
        "Count": lambda: str(chance.randint(1, 900)),
        "Amount": lambda: f"{chance.uniform(1, 90000):,.2f}",
        "Unit price": lambda: f"${chance.uniform(1, 90):.2f}",
        "Share of all sales": lambda: f"{chance.uniform(0, 99):.1f}%",
        "Change": lambda: f"{chance.uniform(-50, 50):.1f}",
        "Shipped": lambda: f"2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
        "Depot": lambda: words(1, 2),
        "Owner": lambda: words(1, 1),
        "Remarks": lambda: words(2, 12),
    }
    names = chance.sample(list(kinds), chance.randint(2, 5))
    empty, longest = chance.choice([0, 0, 0.25]), chance.choice([1, 2, 6])
    rows = []
    for at in range(chance.choice([3, 5, 8, 14, 50, 90])):
        kept = chance.choice(names)
        cells = [kinds[name]() if name == kept or chance.random() >= empty else "" for name in names]
        rows.append([f"{words(1, longest)} {chance.choice('ABCDEFGH')}{at}", *cells])
    return SimpleNamespace(
        header=["Item", *names],
        rows=rows,
        right=[False, *(name not in ("Depot", "Owner", "Remarks", "Shipped") for name in names)],
        wide=[longest > 2, *(name == "Remarks" for name in names)],
        rules=chance.choice(["grid", "grid", "rows", "book", "none", "stripes"]),
        group=len(names) > 2 and chance.random() < 0.3,
        repeats=chance.random() < 0.5,
        align=chance.choice(["top", "top", "middle"]),
        padding=chance.choice([2, 3, 5]),
    )


def html(tables):
    page = "<meta charset=utf-8><body style='font: 10pt sans-serif'>"
    for number, each in enumerate(tables, 1):
        line = {"grid": "border: 1px solid #444", "rows": "border-bottom: 1px solid #999"}.get(each.rules, "")

        def row(cells, tag, style, each=each):
            return "".join(
                f"<{tag} align={'right' if right else 'left'} valign={each.align} "
                f"style='padding: {each.padding}pt 6pt; {style}'>{escape(cell)}</{tag}>"
                for cell, right in zip(cells, each.right, strict=True)
            )

        head = f"<tr>{row(each.header, 'th', 'border-bottom: 1px solid' if each.rules == 'book' else line)}</tr>"
        if each.group:
            head = f"<tr><th style='{line}'></th><th colspan={len(each.header) - 1} style='{line}'>This year</th>{head}"
        stripes = ["background: #eee" if each.rules == "stripes" else "", ""]
        body = "".join(
            f"<tr>{row(cells, 'td', f'{line};{stripes[at % 2]}')}</tr>" for at, cells in enumerate(each.rows)
        )
        head = f"<thead>{head}</thead>" if each.repeats else head
        page += f"<p>{PROSE * 3}<p>Table {number}: Stock<table style='border-collapse: collapse'>{head}{body}</table>"
    return f"{page}<p>{PROSE * 2}"


def chromium(tables, path):
    path.with_suffix(".html").write_text(html(tables))
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update"
    run(
        "chromium",
        *flags.split(),
        f"--user-data-dir={path.parent}/.chromium",
        f"--print-to-pdf={path}",
        path.with_suffix(".html"),
    )


def writer(tables, path):
    import docx

    document = docx.Document()
    for number, each in enumerate(tables, 1):
        document.add_paragraph(PROSE * 3)
        document.add_paragraph(f"Table {number}: Stock")
        styles = {"grid": "Table Grid", "rows": "Light List", "stripes": "Light Shading", "book": "Medium List 1"}
        made = document.add_table(0, len(each.header), styles.get(each.rules))
        for row in [each.header, *each.rows]:
            for cell, text, right in zip(made.add_row().cells, row, each.right, strict=True):
                added = cell.paragraphs[0].add_run(text)
                added.bold, added.font.size = row is each.header, docx.shared.Pt(9)
                cell.paragraphs[0].alignment, cell.vertical_alignment = 2 * right, int(each.align == "middle")
        if each.repeats:
            made.rows[0]._tr.get_or_add_trPr().append(docx.oxml.OxmlElement("w:tblHeader"))
    document.add_paragraph(PROSE * 2)
    document.save(path.with_suffix(".docx"))
    run_office(path.with_suffix(".docx"))


def calc(tables, path):
    import xlsxwriter

    with xlsxwriter.Workbook(path.with_suffix(".xlsx")) as book:
        for number, each in enumerate(tables, 1):
            sheet = book.add_worksheet()
            sheet.set_header(f"&LStock {number}")
            sheet.set_footer("&CPage &P")
            sheet.fit_to_pages(1, 0)
            sheet.write(0, 0, f"Table {number}: Stock")
            line = {"grid": {"border": 1}, "rows": {"bottom": 1}}.get(each.rules, {})
            for at, row in enumerate([each.header, *each.rows], 2):
                sheet.set_row(at, 2 + 14 * max(len(textwrap.wrap(text, 18)) for text in row))
                for column, (text, right, wide) in enumerate(zip(row, each.right, each.wide, strict=True)):
                    look = {"align": "right" if right else "left", "bold": at == 2, "text_wrap": wide, **line}
                    sheet.write_string(at, column, text, book.add_format(look))
            sheet.set_column(0, len(each.header), 19)
            if each.repeats:
                sheet.repeat_rows(2)
    run_office(path.with_suffix(".xlsx"))


def run_office(path):
    run("soffice", "--headless", "--convert-to", "pdf", "--outdir", path.parent, path)


def latex(tables, path):
    text = r"\documentclass{article}\usepackage[margin=2cm]{geometry}\usepackage{booktabs,longtable}\begin{document}"
    for each in tables:
        bar, line = "|" * (each.rules == "grid"), r"\hline " * (each.rules in ("grid", "rows"))
        columns = ["p{3.2cm}" if wide else "lr"[right] for wide, right in zip(each.wide, each.right, strict=True)]
        top, middle, bottom = (
            (r"\toprule ", r"\midrule ", r"\bottomrule ") if each.rules == "book" else (line, line, "")
        )
        head, *rows = (
            " & ".join(row).replace("$", r"\$").replace("%", r"\%") + r"\\" for row in [each.header, *each.rows]
        )
        if each.group:
            head = rf"&\multicolumn{{{len(columns) - 1}}}{{c{bar}}}{{This year}}\\\cline{{2-{len(columns)}}}{head}"
        text += (
            rf"{PROSE * 3}\begin{{longtable}}{{{bar}{bar.join(columns)}{bar}}}\caption{{Stock}}\\{top}{head}{middle}"
        )
        text += rf"\endfirsthead {top}{head}{middle}\endhead " * each.repeats
        text += "\n".join(row + line for row in rows) + bottom + r"\end{longtable}"
    path.with_suffix(".tex").write_text(rf"{text}{PROSE * 2}\end{{document}}")
    for _ in range(2):
        run("pdflatex", "-interaction=batchmode", f"-output-directory={path.parent}", path.with_suffix(".tex"))


def reportlab(tables, path):
    from reportlab.lib.styles import getSampleStyleSheet
    from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

    plain, story = getSampleStyleSheet()["BodyText"], []
    for number, each in enumerate(tables, 1):
        whole = (0, 0), (-1, -1)
        style = {
            "grid": [("GRID", *whole, 0.5, "grey")],
            "rows": [("LINEBELOW", *whole, 0.5, "grey")],
            "book": [("LINEBELOW", (0, 0), (-1, 0), 1, "black")],
            "stripes": [("ROWBACKGROUNDS", *whole, ["white", "whitesmoke"])],
        }.get(each.rules, [])
        style += [("FONT", (0, 0), (-1, 0), "Helvetica-Bold"), ("VALIGN", *whole, each.align.upper())]
        style += [("ALIGN", (at, 0), (at, -1), "RIGHT") for at, right in enumerate(each.right) if right]
        rows = [
            [Paragraph(cell, plain) if wide else cell for cell, wide in zip(row, each.wide, strict=True)]
            for row in each.rows
        ]
        made = Table(
            [each.header, *rows], [100 if wide else None for wide in each.wide], style=style, repeatRows=each.repeats
        )
        story += [Paragraph(PROSE * 3, plain), Paragraph(f"Table {number}: Stock", plain), made]
    SimpleDocTemplate(str(path)).build([*story, Paragraph(PROSE * 2, plain)])


def run(*command):
    subprocess.run(list(map(str, command)), check=True, capture_output=True, timeout=120)


def main(folder, seed, count):
    folder.mkdir()
    chance, expected = random.Random(seed), {}
    for program in (reportlab, latex, chromium, writer, calc):
        for at in range(count):
            tables = [table(chance) for _ in range(chance.randint(1, 2))]
            name = f"{program.__name__}-{at}.pdf"
            program(tables, folder / name)
            listed = [{"count": len(each.rows), "rows": each.rows, "about": each.rules} for each in tables]
            expected[name] = {"tables": listed}
    (folder / "made.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]), int(sys.argv[3]))
