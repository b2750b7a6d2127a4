"""Plays a pygame program: one key or click every few frames, through the functions that it reads them with."""

from __future__ import annotations

import io
import time
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pygame

from . import settings, tell
from .windows import User

USUAL_KEYS = ("SPACE", "RETURN", "UP", "RIGHT", "DOWN", "LEFT")
LEAVING_KEYS = ("ESCAPE", "q")
PLACES = ((0.5, 0.5), (0.2, 0.2), (0.8, 0.2), (0.2, 0.8), (0.8, 0.8), (0.5, 0.65))
PAUSE = 0.03


class Player:
    def __init__(self, user: User) -> None:
        self.user = user
        self.held: dict[int, bool] = defaultdict(bool)
        self.place, self.is_down = (0, 0), False
        self.moves = self.play()
        self.moved = self.looked = 0.0
        self.colours: set[tuple[int, ...]] = set()
        self.pictures = 0

    def play(self) -> Iterator[None]:
        yield
        for name in dict.fromkeys([*USUAL_KEYS, *settings()["keys"]]):
            key = getattr(pygame, f"K_{name}", None)
            if key and name not in LEAVING_KEYS and self.user.does(f"pressing the key {name}"):
                for kind in (pygame.KEYDOWN, pygame.KEYUP):
                    self.held[key] = kind == pygame.KEYDOWN
                    pygame.event.post(
                        pygame.event.Event(kind, key=key, mod=0, scancode=0, unicode=chr(key) if key < 128 else "")
                    )
                    yield
        for across, down in PLACES:
            width, height = pygame.display.get_window_size()
            self.place = (int(width * across), int(height * down))
            if self.user.does(f"clicking at {self.place}"):
                pygame.event.post(pygame.event.Event(pygame.MOUSEMOTION, pos=self.place, rel=(1, 1), buttons=(0, 0, 0)))
                for kind in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
                    self.is_down = kind == pygame.MOUSEBUTTONDOWN
                    pygame.event.post(pygame.event.Event(kind, pos=self.place, button=1))
                    yield
        self.user.finish()

    def move(self) -> None:
        if pygame.display.get_surface():
            self.user.opened()
            if time.monotonic() - self.moved > PAUSE:
                self.moved = time.monotonic()
                next(self.moves, None)

    def look(self) -> None:
        screen = pygame.display.get_surface()
        self.user.opened()
        if not screen or self.pictures >= 3 or time.monotonic() - self.looked < (0.3 if self.pictures else 0.02):
            return
        self.looked = time.monotonic()
        pixels = pygame.image.tostring(screen, "RGB")
        is_plain = pixels == pixels[:3] * (len(pixels) // 3)
        self.colours.add(tuple(pixels[:3]))
        if not is_plain or len(self.colours) > 1:
            self.pictures += 1
            file = io.BytesIO()
            pygame.image.save(screen, file, "screenshot.png")
            tell(drawn="picture", screenshot=b64encode(file.getvalue()).decode())
        elif any(pixels[:3]):
            tell(drawn="colour")


def before(owner: Any, name: str, action: Any) -> None:
    original = getattr(owner, name)

    def wrapped(*arguments: Any, **options: Any) -> Any:
        action()
        return original(*arguments, **options)

    setattr(owner, name, wrapped)


def attach(user: User) -> None:
    player = Player(user)

    def wait(*_: Any, **__: Any) -> Any:
        while True:
            event = pygame.event.poll()
            if event.type != pygame.NOEVENT:
                return event
            time.sleep(PAUSE)

    before(pygame.display, "set_mode", user.opened)
    for name in ("get", "poll", "pump"):
        before(pygame.event, name, player.move)
    for name in ("flip", "update"):
        before(pygame.display, name, player.look)
    stand_ins = [
        (pygame.event, "wait", wait),
        (pygame.key, "get_pressed", lambda: player.held.copy()),
        (pygame.mouse, "get_pos", lambda: player.place),
        (pygame.mouse, "get_pressed", lambda *_, **__: (player.is_down, False, False)),
    ]
    for owner, name, function in stand_ins:
        setattr(owner, name, function)
