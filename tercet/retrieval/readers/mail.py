"""E-mail as .eml, .mbox and .msg: the main headers, the text and the attachments."""

import email
import email.policy
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from email.message import EmailMessage
from mailbox import mbox
from mimetypes import guess_extension
from typing import cast

from tercet.retrieval import readers
from tercet.retrieval.blocks import Block, Source
from tercet.retrieval.readers import html

HEADERS = ("Subject", "From", "To", "Cc", "Date")
_ENVELOPES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature", "text/css")


def read(source: Source) -> Iterator[Block]:
    if source.path.suffix.lower() == ".mbox":
        return _mailbox(source)
    if source.path.suffix.lower() == ".msg":
        return _outlook(source)
    return _message(source, source.path.read_bytes().removeprefix(b"\xef\xbb\xbf").lstrip())


def _message(source: Source, data: bytes, part: str = "") -> Iterator[Block]:
    parsed = email.message_from_bytes(data, policy=email.policy.default)
    lines = [f"{name}: {parsed[name]}" for name in HEADERS if parsed[name]]
    attachments = []
    for piece in _pieces(parsed):
        kind, name = piece.get_content_type(), piece.get_filename()
        if kind == "message/rfc822":
            attachments.append((f"{(name or 'message').removesuffix('.eml')}.eml", piece.get_content().as_bytes()))
        elif kind in ("text/plain", "text/html") and not name:
            lines += ["", *_body(source, piece)]
        elif kind.startswith("image/") and not piece.is_attachment():
            continue  # a logo in a signature
        elif kind not in _ENVELOPES:
            content = cast(bytes | None, piece.get_payload(decode=True)) or b""
            if piece.get_content_maintype() == "text" and piece.get_content_charset():
                content = _text(source, piece).encode("utf-8-sig")
            attachments.append((name or f"unnamed{guess_extension(kind) or ''}", content))
    yield from _letter(source, str(parsed["Subject"] or ""), lines, attachments, part)


def _letter(
    source: Source, subject: str, lines: list[str], attachments: list[tuple[str, bytes]], part: str = ""
) -> Iterator[Block]:
    for line in lines:
        yield Block(line, part=part, title=subject)
    for name, content in attachments:
        yield from readers.attached(source, name, content, part)


def _pieces(piece: EmailMessage) -> Iterator[EmailMessage]:
    if piece.get_content_maintype() != "multipart":
        yield piece
        return
    parts = cast(list[EmailMessage], list(piece.iter_parts()))
    if not parts:
        piece.set_type("text/plain")  # its boundary never comes, so all of it is one text
        yield piece
    if piece.get_content_subtype() == "alternative":
        # The richest form comes last. The plain one may be no more than a link to it.
        forms = [
            each for each in parts if each.get_content_type() in ("text/plain", "text/html") or each.is_multipart()
        ]
        parts = forms[-1:] + [each for each in parts if each not in forms]
    for each in parts:
        yield from _pieces(each)


def _body(source: Source, piece: EmailMessage) -> list[str]:
    text = _text(source, piece)
    if piece.get_content_subtype() == "html":
        return [block.text for block in html.blocks(text, source)]
    return text.splitlines()


def _text(source: Source, piece: EmailMessage) -> str:
    charset = piece.get_content_charset("utf-8")
    try:
        text = cast(bytes, piece.get_payload(decode=True)).decode(charset, "replace")
    except LookupError:
        source.lost(f"a part is in the unknown encoding {charset}, and was not read.")
        return ""
    if "\ufffd" in text:
        source.lost(f"some characters are not {charset}, and were lost.")
    return text


def _mailbox(source: Source) -> Iterator[Block]:
    with closing(mbox(source.path, create=False)) as box:
        for number, key in enumerate(box.iterkeys(), 1):
            part = f"message {number}"
            one = replace(source, name=f"{source.name}, {part}")
            yield from readers.guarded(one, _message(source, box.get_bytes(key), part))


def _outlook(source: Source) -> Iterator[Block]:
    from oxmsg import Message

    message = Message.load(source.path.read_bytes())
    recipients = ", ".join(f"{each.name} <{each.email_address}>" for each in message.recipients)
    headers = {"Subject": message.subject, "From": message.sender, "To": recipients, "Date": message.sent_date}
    lines = [f"{name}: {value}" for name, value in headers.items() if value]
    if message.html_body:
        lines += ["", *(block.text for block in html.blocks(message.html_body, source))]
    elif message.body:
        lines += ["", *message.body.splitlines()]
    else:
        source.lost("it has no text in plain or HTML form. If Outlook shows some, save the message as .eml.")
    attachments = []
    for each in message.attachments:
        name = each.file_name or "unnamed"
        if not each.attached_by_value or each.file_bytes is None:  # oxmsg takes an enclosed message for a file
            source.lost(f"attachment {name} is an Outlook item or a link, and was not read. Save it by itself.")
        elif not (str(each.mime_type).startswith("image/") and f"cid:{name}" in (message.html_body or "")):
            attachments.append((name, each.file_bytes))
    yield from _letter(source, message.subject, lines, attachments)
