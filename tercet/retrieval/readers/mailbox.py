"""An mbox file of many e-mails."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from mailbox import mbox

from tercet.retrieval import readers
from tercet.retrieval.blocks import Block, Source
from tercet.retrieval.readers import mail


def read(source: Source) -> Iterator[Block]:
    with closing(mbox(source.path, create=False)) as box:
        for number, key in enumerate(box.iterkeys(), 1):
            part = f"message {number}"
            one = replace(source, name=f"{source.name}, {part}")
            yield from readers.guarded(one, mail.message(source, box.get_bytes(key), part))
