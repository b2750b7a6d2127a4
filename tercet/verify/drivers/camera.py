"""Photographs a window on the virtual display. The arguments are its left, top, right and bottom edges."""

import io
import os
import sys
from base64 import b64encode

from PIL import ImageGrab

from . import tell


def main() -> None:
    left, top, right, bottom = map(int, sys.argv[1:])
    picture = ImageGrab.grab(xdisplay=os.environ["DISPLAY"])
    picture = picture.crop((max(left, 0), max(top, 0), min(right, picture.width), min(bottom, picture.height)))
    file = io.BytesIO()
    picture.save(file, "PNG")
    tell(screenshot=b64encode(file.getvalue()).decode(), drawn="colour" if picture.getcolors(1) else "picture")
