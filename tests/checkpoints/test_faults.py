"""Whichever write to the store fails, the run ends in a clear message and resumes to the same result."""

import sqlite3
from itertools import count

import pytest

from tercet import TercetError
from tercet.graphs import chat, chatchain, rewoo
from tests.conftest import thread
from tests.scripted import Script

WORKFLOWS = {
    "build": (chatchain, {"task": "Double a number."}, "verdict", 7),
    "ask": (rewoo, {"question": "What?"}, "answer", 2),
    "chat": (chat, {"team": "joke"}, "summary", 2),
}


class FillingDisk:
    """Stands for a connection. From its `room`th commit on, every commit fails."""

    def __init__(self, connection, room):
        self.connection, self.room, self.commits = connection, room, count()

    def __getattr__(self, name):
        return getattr(self.connection, name)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.commit()

    def commit(self):
        if self.connection.in_transaction and next(self.commits) >= self.room:
            self.connection.rollback()
            raise sqlite3.OperationalError("database or disk is full")
        self.connection.commit()


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_the_disk_fills_at_any_step(store, workflow, shared_checks):
    module, inputs, key, stride = WORKFLOWS[workflow]
    whole = module.build_graph(Script().model, store).invoke(inputs, thread("whole"))
    connection = store.conn
    for room in count(0, stride):
        script, config = Script(), thread(f"full at {room}")
        graph = module.build_graph(script.model, store)
        store.conn = FillingDisk(connection, room)
        try:
            graph.invoke(inputs, config)
            break
        except TercetError as error:
            assert "disk is full. Check that its disk has space" in str(error)
        finally:
            store.conn = connection
        in_flight = len(script.asked) - len(store.calls(f"full at {room}"))
        resumed = graph.invoke(None if store.get_tuple(config) else inputs, config)
        assert (resumed[key], resumed["usage"]["calls"]) == (whole[key], whole["usage"]["calls"]), room
        assert len(script.asked) == whole["usage"]["calls"] + in_flight and in_flight <= 2
    assert room > 10
