"""Uses a tkinter or turtle program: fills in fields, presses buttons and menus, and sends what it listens for."""

from __future__ import annotations

import re
import subprocess
import time
import tkinter
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from tkinter import commondialog, simpledialog
from typing import Any

from . import settings, tell
from .windows import LEAVES, User, show

MAX_ALIKE = 10
KEYS = ("Up", "Right", "Down", "Left", "space", "Return", "a", "1")
_INPUT = re.compile(r"<((Control|Shift|Alt)-)*(Key|KeyRelease|Button|ButtonRelease|B1-Motion)(-\w+)?>|\w")


def widgets(widget: Any) -> Iterator[Any]:
    yield widget
    for child in widget.winfo_children():
        yield from widgets(child)


def photograph(root: Any) -> None:
    root.update_idletasks()
    left, top = root.winfo_rootx(), root.winfo_rooty()
    edges = (left, top, left + root.winfo_width(), top + root.winfo_height())
    if root.winfo_viewable():
        subprocess.run([*settings()["camera"], *map(str, edges)], cwd=settings()["folder"], stderr=subprocess.DEVNULL)
    if any(
        each.winfo_class() not in ("Tk", "Frame", "TFrame", "Canvas") and each.winfo_viewable()
        for each in widgets(root)
    ):
        tell(drawn="picture")


def fill_in(root: Any) -> None:
    for each in widgets(root):
        with suppress(tkinter.TclError):
            if isinstance(each, tkinter.Entry) and not each.get():
                each.insert(0, "2")
            elif isinstance(each, tkinter.Listbox) and each.size():
                each.selection_set(0)


def send(user: User, widget: Any, sequence: str) -> Iterator[None]:
    """An event that the widget is bound to, as a user would cause it."""
    for key in KEYS if sequence in ("<Key>", "<KeyRelease>") else [""]:
        event = sequence.replace(">", f"-{key}>") if key else sequence
        if user.does(f"sending {event}"):
            widget.focus_force()
            yield
            place = {"x": widget.winfo_width() // 2, "y": widget.winfo_height() // 2}
            widget.event_generate(event.replace("<Button>", "<Button-1>"), **place)
            yield


def choose(user: User, root: Any, menu: Any) -> Iterator[None]:
    last = menu.index("end")
    for index in range(0 if last is None else last + 1):
        if menu.type(index) in ("command", "checkbutton", "radiobutton"):
            text = str(menu.entrycget(index, "label"))
            if not LEAVES.search(text) and user.does(f"choosing {text!r}"):
                root.after_idle(menu.invoke, index)
                yield


def global_bindings(root: Any) -> list[str]:
    """Without Tk's own, which do not call into Python."""
    return [sequence for sequence in root.bind_all() if root.bind_all(sequence).lstrip().startswith('if {"[')]


def is_waiting() -> bool:
    """Whether the program has reached its main loop. Before that, events are handled whenever it redraws."""
    return any(frame.f_code.co_name == "mainloop" for frame, _ in traceback.walk_stack(None))


def use(user: User, root: Any) -> Iterator[None]:
    is_early = not is_waiting()
    photograph(root)
    tell(looked=True)  # a window that only shows something takes nothing more
    sent: set[str] = set()
    yield from work_controls(user, root, sent)
    if is_early:  # it may draw first, and bind its keys afterwards. A game with a loop of its own never gets there
        tell(finished=True)
        while not is_waiting() and (
            time.monotonic() - user.started < settings()["stay"] or (settings()["listens"] and not user.actions)
        ):
            yield
            yield from work_controls(user, root, sent)
        yield from work_controls(user, root, sent)
    photograph(root)
    user.finish()


def work_controls(user: User, root: Any, sent: set[str]) -> Iterator[None]:
    """`sent` has the widgets and bindings that were worked before. Where each press adds a widget, a few alike do."""
    seen: set[str] = set()
    first = set(map(str, widgets(root)))
    kinds: Counter[str] = Counter()
    while True:
        widget = next((each for each in widgets(root) if str(each) not in seen), None)
        if widget is None:
            break
        seen.add(str(widget))
        if str(widget) not in first:
            kind = f"{widget.winfo_class()} {widget.cget('text') if 'text' in widget.keys() else ''}"  # noqa: SIM118
            kinds[re.sub(r"\d+", "", kind)] += 1
            if kinds[re.sub(r"\d+", "", kind)] > MAX_ALIKE:
                continue
        with suppress(tkinter.TclError):  # the program may have removed it
            bound = tkinter.Misc.bind(widget)  # turtle's and customtkinter's own `bind` do not list
            sequences = [*bound, *(global_bindings(root) if widget is root else ())]
            for sequence in sequences:
                if (
                    _INPUT.fullmatch(sequence)
                    and not re.search(r"Escape|\bq\b", sequence)
                    and f"{widget}{sequence}" not in sent
                ):
                    sent.add(f"{widget}{sequence}")
                    fill_in(root)
                    yield from send(user, widget, sequence)
            if str(widget) in sent:
                continue
            sent.add(str(widget))
            if isinstance(widget, tkinter.Menu):
                yield from choose(user, root, widget)
            if widget.winfo_class().endswith(("Button", "Checkbutton", "Radiobutton")):
                text = str(widget.cget("text"))
                if not LEAVES.search(text) and user.does(f"pressing {text!r}"):
                    fill_in(root)
                    root.after_idle(widget.invoke)  # apart from this step, since it may wait in a dialog
                    yield


def attach(user: User) -> None:
    create = tkinter.Tk.__init__

    def step(root: Any, moves: Iterator[None]) -> None:
        user.opened()
        try:
            next(moves, None)
        except Exception:  # the program's own errors go to `report`, so this is a widget that the driver cannot work
            user.give_up()
        with suppress(tkinter.TclError):
            root.after(20, step, root, moves)

    def created(root: Any, *arguments: Any, **options: Any) -> None:
        create(root, *arguments, **options)
        user.opened()
        root.after(200, step, root, use(user, root))

    def report(root: Any, kind: type, error: BaseException, trace: object) -> None:
        refuses_guess = isinstance(error, ValueError) and "'2'" in str(error)
        if not refuses_guess:
            show(error)

    def answer(dialog: Any, **options: Any) -> str:
        """A dialog would wait for ever. A message is agreed to, and a choice of file or colour is cancelled."""
        return (
            {"yesno": "yes", "yesnocancel": "yes"}.get(dialog.options.get("type"), "ok")
            if "messageBox" in dialog.command
            else ""
        )

    stand_ins = [
        (tkinter.Tk, "__init__", created),
        (tkinter.Tk, "report_callback_exception", report),
        (commondialog.Dialog, "show", answer),
        (simpledialog, "askstring", lambda *_, **__: "2"),
        (simpledialog, "askinteger", lambda *_, **__: 2),
        (simpledialog, "askfloat", lambda *_, **__: 2.0),
    ]
    for owner, name, function in stand_ins:
        setattr(owner, name, function)
