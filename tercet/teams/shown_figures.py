"""The matplotlib backend of an executor's code. There is no screen, so `show()` saves each figure as a file.

Tercet never imports it: it is copied into the sandbox.
"""

from itertools import count
from pathlib import Path
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg


class FigureCanvas(FigureCanvasAgg):
    saved = False

    def print_figure(self, *arguments: Any, **settings: Any) -> Any:
        self.saved = True
        return super().print_figure(*arguments, **settings)


def show(*arguments: Any, **settings: Any) -> None:
    from matplotlib import pyplot

    for figure in map(pyplot.figure, pyplot.get_fignums()):
        if not getattr(figure.canvas, "saved", False):
            names = (Path(f"figure-{number}.png") for number in count(1))
            figure.savefig(next(name for name in names if not name.exists()))
    pyplot.close("all")
