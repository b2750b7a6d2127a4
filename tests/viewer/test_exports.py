"""`tercet show --html`, and the page's own Export."""

import re
import sys

import pytest
from playwright.sync_api import expect

from tercet.checkpoints import open_store
from tests.runs.test_stored import FINISHED, UNFINISHED, results  # noqa: F401
from tests.viewer.browsing import status, tab, tour, viewing
from tests.viewer.stories import HOSTILE

pytestmark = pytest.mark.xdist_group("viewer-stories")


@pytest.mark.parametrize("name", ["engineered", "contested", "reported", "chatted", "abreast"])
def test_an_export_agrees_with_the_served_page_and_with_show(page, story, shelf, cli, tmp_path, name):
    page.goto(story(name).url)
    dialogue = cli("show", name, "--json").json["dialogue"]
    expect(page.locator("li[data-turn] > .turn > .card > header strong")).to_have_text([t["agent"] for t in dialogue])
    positions = range(1, len(dialogue) + 1, 3)
    served = tour(page, [*positions, None])

    assert cli("show", name, "--html", tmp_path / "run.html").returncode == 0
    html = (tmp_path / "run.html").read_text()
    assert not re.search(f"{shelf.folder}|{sys.prefix}|/tmp/", html)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "run.html").as_uri())
    assert tour(page, [*positions, None]) == {at: text.replace(f"{shelf.folder}/", "") for at, text in served.items()}
    for each in page.get_by_role("tab").all():
        each.dispatch_event("click")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.locator("a, iframe, textarea, img").count() == 0


def test_the_export_button_and_the_dark(page, story, tmp_path):
    page.goto(story("chatted").url)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    download.value.save_as(tmp_path / "run.html")
    assert "the-token" not in (tmp_path / "run.html").read_text()
    page.emulate_media(color_scheme="dark")
    page.goto((tmp_path / "run.html").as_uri())
    expect(tab(page, "Files").locator(".line")).to_have_text(HOSTILE)
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 20, 25)")


def test_the_runs_and_folders_of_earlier_releases(page, results):  # noqa: F811
    with open_store() as store, viewing(store) as viewer:
        page.goto(viewer.at())
        for name in results:
            page.goto(f"{viewer.url}/#run={name}")  # as a link in the list does, with no new page
            expect(page.locator(".summary")).to_contain_text(f" · {name} · ")
            expect(status(page)).to_have_text(results[name]["status"])
            expect(page.locator(".call")).to_have_count(results[name]["usage"]["calls"])
            seen = tour(page)
            if name == "changed":
                assert "main.py modified +1 −1" in seen["Patch null"] and seen["Verdict null"].startswith("verified")
