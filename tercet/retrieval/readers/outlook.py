"""An e-mail that Outlook saved as .msg."""

from collections.abc import Iterator

from oxmsg import Message

from tercet.retrieval.blocks import Block, Source
from tercet.retrieval.readers import html, mail


def read(source: Source) -> Iterator[Block]:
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
    yield from mail.letter(source, message.subject, lines, attachments)
