"""Uses a Qt program, off screen: fills in its fields, presses its buttons, and sends it keys."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from . import settings, tell
from .windows import LEAVES, User

BINDINGS = ("PySide6", "PyQt6", "PyQt5", "PySide2")
USUAL_KEYS = ("Space", "Up", "Right", "Down", "Left")


def use(user: User, core: Any, gui: Any, widgets: Any) -> Iterator[None]:
    application = widgets.QApplication.instance()
    windows = [each for each in application.topLevelWidgets() if each.isVisible()]
    for window in windows[:1]:
        path = Path(gettempdir(), "screenshot.png")
        window.grab().save(str(path))
        is_plain = not window.findChildren(widgets.QWidget) and "paintEvent" not in vars(type(window))
        tell(drawn="colour" if is_plain else "picture", screenshot=b64encode(path.read_bytes()).decode())
        for button in window.findChildren(widgets.QAbstractButton):
            if not LEAVES.search(button.text()) and user.does(f"pressing {button.text()!r}"):
                for field in window.findChildren(widgets.QLineEdit):
                    field.setText(field.text() or "2")
                core.QTimer.singleShot(0, button.click)
                yield
        for name in dict.fromkeys([*USUAL_KEYS, *settings()["keys"]]):
            key = getattr(core.Qt.Key, f"Key_{name}", None)
            if key and name not in ("Escape", "Q") and user.does(f"pressing the key {name}"):
                event = gui.QKeyEvent(core.QEvent.Type.KeyPress, key, core.Qt.KeyboardModifier.NoModifier)
                application.sendEvent(window.focusWidget() or window, event)
                yield
    user.finish()


def attach(user: User) -> None:
    binding = next(name for name in BINDINGS if name in settings()["imports"] and find_spec(name))
    core, gui, widgets = (import_module(f"{binding}.{part}") for part in ("QtCore", "QtGui", "QtWidgets"))
    start = widgets.QApplication.exec if hasattr(widgets.QApplication, "exec") else widgets.QApplication.exec_

    def run(*_: Any) -> Any:
        moves = use(user, core, gui, widgets)

        def step() -> None:
            user.opened()
            dialog = widgets.QApplication.activeModalWidget()
            if dialog:
                dialog.close()
            else:
                next(moves, None)

        timer = core.QTimer()
        timer.timeout.connect(step)
        timer.start(30)
        return start()

    widgets.QApplication.exec = widgets.QApplication.exec_ = run
