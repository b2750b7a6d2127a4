"""E-mail as .eml, .mbox and .msg: the main headers, the text and the attachments."""

import email
import email.policy
import io
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from email.message import EmailMessage
from mailbox import mbox
from mimetypes import guess_extension
from typing import cast

import webencodings
from bs4.dammit import EncodingDetector

from tercet.retrieval import readers
from tercet.retrieval.blocks import PICTURES, Attachment, Block, Item, Source
from tercet.retrieval.readers import html

LOGO_PIXELS = 230  # a narrower picture in the text is named, and is not worth the time of OCR
HEADERS = ("Subject", "From", "To", "Cc", "Date")
_ENVELOPES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature", "text/css")


def read(source: Source) -> Iterator[Item]:
    if source.path.suffix.lower() == ".mbox":
        return _mailbox(source)
    if source.path.suffix.lower() == ".msg":
        return _outlook(source)
    return _message(source, source.path.read_bytes().removeprefix(b"\xef\xbb\xbf").lstrip())


def _message(source: Source, data: bytes, part: str = "") -> Iterator[Item]:
    parsed = email.message_from_bytes(_with_utf8_headers(source, data), policy=email.policy.default)
    lines = [f"{name}: {parsed[name]}" for name in HEADERS if parsed[name]]
    attachments = []
    for piece in _pieces(parsed):
        kind, name = piece.get_content_type(), piece.get_filename()
        if kind == "message/rfc822":
            attachments.append((f"{(name or 'message').removesuffix('.eml')}.eml", piece.get_content().as_bytes()))
        elif kind in ("text/plain", "text/html") and not name:
            lines += ["", *_body(source, piece)]
        elif kind.startswith("image/") and not piece.is_attachment() and _is_logo(piece.get_content()):
            source.lost(PICTURES.format("inside the file"))
        elif kind not in _ENVELOPES:
            content = cast(bytes | None, piece.get_payload(decode=True)) or b""
            if piece.get_content_maintype() == "text" and piece.get_content_charset():
                content = _text(source, piece).encode("utf-8-sig")
            attachments.append((name or f"unnamed{guess_extension(kind) or ''}", content))
    yield from _items(str(parsed["Subject"] or ""), lines, attachments, part)


def _items(subject: str, lines: list[str], attachments: list[tuple[str, bytes]], part: str = "") -> Iterator[Item]:
    for line in lines:
        yield Block(line, part=part, title=subject)
    for name, content in attachments:
        yield Attachment(name, content, part)


def _is_logo(picture: bytes) -> bool:
    from PIL import Image

    with suppress(OSError, Image.DecompressionBombError):
        return Image.open(io.BytesIO(picture)).width < LOGO_PIXELS
    return False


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
    data = cast(bytes, piece.get_payload(decode=True))
    charset = piece.get_content_charset()
    if not charset and piece.get_content_subtype() == "html":
        charset = EncodingDetector.find_declared_encoding(data, is_html=True)
    return _decoded(source, data, charset)


def _decoded(source: Source, data: bytes, charset: str | None) -> str:
    """As mail programs do it: Latin-1 means Windows-1252, as does text that names none and is not UTF-8."""
    if charset in (None, "us-ascii"):
        with suppress(UnicodeError):
            return data.decode()
        source.lost("it does not name its encoding, and was read as Western European (Windows-1252).")
    known = webencodings.lookup(charset or "ascii")
    try:
        text = data.decode(known.codec_info.name if known and known.name != "replacement" else str(charset), "replace")
    except LookupError:
        source.lost(f"a part is in the unknown encoding {charset}, and was not read.")
        return ""
    if "\ufffd" in text:
        source.lost(f"some characters are not {charset}, and were lost.")
    return text


def _with_utf8_headers(source: Source, data: bytes) -> bytes:
    """Older programs put raw bytes into the headers, in the encoding of the text."""
    head = re.split(rb"\r?\n\r?\n", data, maxsplit=1)[0]
    with suppress(UnicodeError):
        head.decode()
        return data
    charset = next(filter(None, email.message_from_bytes(data).get_charsets()), None)
    return _decoded(source, head, charset).encode() + data[len(head) :]


def _mailbox(source: Source) -> Iterator[Item]:
    with closing(mbox(source.path, create=False)) as box:
        for number, key in enumerate(box.iterkeys(), 1):
            part = f"message {number}"
            one = replace(source, name=f"{source.name}, {part}")
            yield from readers.guarded(one, _message(source, box.get_bytes(key), part))


def _outlook(source: Source) -> Iterator[Item]:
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
        elif f"cid:{name}" in (message.html_body or "") and _is_logo(each.file_bytes):
            source.lost(PICTURES.format("inside the file"))
        else:
            attachments.append((name, each.file_bytes))
    yield from _items(message.subject, lines, attachments)
