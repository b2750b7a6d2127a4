"""Servers, games, windows and pages, used as their users would."""

from base64 import b64decode

import pytest

from benchmarks.products import job
from tercet.sandbox import Sandbox
from tercet.verify import verify
from tercet.verify.products import pages, screens
from tests.verify.projects import (
    needs_browser,
    needs_loopback,
    needs_node,
    needs_pygame,
    needs_tkinter,
    new,
    setup,
    statuses,
)

SERVER = """import http.server as h
class Handler(h.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(STATUS if self.path == "/items" else 200)
        self.end_headers()
h.HTTPServer(("127.0.0.1", 8123), Handler).serve_forever()
"""


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        pytest.param("paddle-game", "move_by", marks=needs_pygame),
        pytest.param("tk-bmi", "TypeError", marks=needs_tkinter),
        pytest.param("turtle-keys", "TypeError", marks=needs_tkinter),
        pytest.param("page-sum", "'23' == '5'", marks=needs_browser),
    ],
)
def test_a_product_with_a_screen(name, reason):
    working = verify(job(name, broken=False), setup(8))
    assert working["verdict"] == "verified"
    assert b64decode(working["screenshots"]["screenshot.png"]).startswith(b"\x89PNG")
    broken = verify(job(name, broken=True), setup(8))
    assert broken["verdict"] == "failed"
    assert any(reason in each["detail"] for each in broken["checks"] if each["status"] == "failed")


@needs_node
def test_a_package_whose_test_script_names_a_file_of_any_name():
    working, broken = (verify(job("npm-test", broken), setup()) for broken in (False, True))
    assert (working["verdict"], working["command"], broken["verdict"]) == ("verified", "", "failed")


@needs_pygame
def test_a_game_that_draws_nothing_fails():
    game = "import pygame\npygame.display.set_mode((9, 9))\nwhile pygame.time.wait(20):\n  pygame.event.get()\n"
    report = new(game, using=setup(5))
    assert (report["verdict"], "nothing is drawn" in report["reason"]) == ("failed", True)


@needs_loopback
def test_a_servers_routes_are_requested():
    test = "from urllib.request import urlopen\n"
    test += "def test_items(server):\n    assert urlopen(server + '/items').status == 201\n"
    working = new(SERVER.replace("STATUS", "201"), tests=test)
    assert (working["verdict"], statuses(working)["test_main.py::test_items"]) == ("verified", "passed")
    assert new(SERVER.replace("STATUS", "500"))["reason"] == "request GET /items: GET /items gave status 500"
    assert new(SERVER.replace("STATUS", "404"), "Serve GET /items.")["verdict"] == "failed"


@needs_loopback
@pytest.mark.parametrize(
    ("ending", "status", "verdict"),
    [
        ("os._exit(0)", 200, "verified"),
        ("threading.Thread(target=self.server.shutdown).start()", 200, "verified"),
        ("os._exit(0)", 500, "failed"),
        ("os._exit(1)", 200, "failed"),
    ],
)
def test_a_route_that_ends_the_server_hides_none_after_it(ending, status, verdict):
    code = SERVER.replace("STATUS", str(status)).replace("/items", "/skills").replace("as h", "as h, os, threading")
    code = code.replace("(self):\n", f"(self):\n        if self.path == '/halt':\n            {ending}\n")
    report = new(code, "Serve GET /halt and GET /skills.")
    assert (report["verdict"], statuses(report)["request GET /skills"] == "passed") == (verdict, status == 200)


@needs_loopback
def test_a_server_that_ends_after_any_request_fails():
    assert (
        new(SERVER.replace("STATUS", "200").replace("serve_forever()", "handle_request() # serve_forever()"))["verdict"]
        == "failed"
    )


@needs_tkinter
@pytest.mark.parametrize(("action", "verdict"), [("int", "verified"), ("len", "failed")])
def test_a_button_is_pressed_whatever_words_its_label_has(action, verdict):
    code = "import tkinter as tk\nroot = tk.Tk()\ntk.Button(text='Exit game', command=root.destroy).pack()\n"
    code += f"tk.Button(text='Close ticket', command={action}).pack()\nroot.mainloop()\n"
    assert new(code, using=setup(5))["verdict"] == verdict


@needs_browser
def test_an_uncaught_error_and_a_missing_file_fail_a_page():
    report = new({"index.html": "<button onclick='null.x'>Go</button>", "about.html": "<p>Us<img src='us.png'>"})
    details = {each["name"]: each["detail"] for each in report["checks"] if each["status"] == "failed"}
    assert "after pressing 'Go': uncaught TypeError" in details["open index.html"]
    assert details["open about.html"] == "there is no file us.png"


@pytest.mark.parametrize(
    ("files", "remedy"),
    [
        (SERVER.replace("STATUS", "200"), "loopback"),
        ("import tkinter\ntkinter.Tk().mainloop()\n", "loopback"),
        (
            {"index.html": "<script src='app.js'></script>", "app.js": "document.title = 1"},
            "playwright install chromium",
        ),
    ],
)
def test_what_the_machine_lacks_is_named(files, remedy, monkeypatch):
    monkeypatch.setattr(Sandbox, "has_loopback", lambda self: False)
    monkeypatch.setattr(pages, "browser", lambda: None)
    report = new(files)
    assert report["verdict"] == "unverified"
    assert remedy in report["reason"]


@needs_tkinter
@pytest.mark.parametrize(("step", "verdict"), [("20", "verified"), ("", "failed")])
def test_keys_that_are_bound_after_the_drawing_are_pressed(step, verdict):
    drawing = "import time, turtle\nfor _ in range(12):\n    turtle.forward(5)\n    time.sleep(0.1)\n"
    keys = f"turtle.onkey(lambda: turtle.forward({step}), 'Up')\nturtle.listen()\nturtle.done()\n"
    assert new(drawing + keys, using=setup(20))["verdict"] == verdict


@needs_tkinter
@pytest.mark.parametrize(("count", "verdict"), [(4, "failed"), (60, "unverified")])
def test_a_window_whose_controls_outlast_one_start(count, verdict, monkeypatch):
    monkeypatch.setattr(screens, "MAX_STARTS", 4 if verdict == "failed" else 1)
    code = f"import time, tkinter as tk\nroot = tk.Tk()\nfor n in range({count}):\n"
    code += "    tk.Button(root, text=n, command=lambda: time.sleep(1.2)).pack()\n"
    code += "tk.Button(root, text='Last', command=lambda: 1 / 0).pack()\nroot.mainloop()\n"
    assert new(code, using=setup(5))["verdict"] == verdict
