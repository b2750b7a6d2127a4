"""The zipped XML in which Office, OpenDocument and EPUB files are saved."""

import posixpath
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias
from urllib.parse import unquote

import olefile
from lxml import etree

from tercet.retrieval.blocks import MAX_FILE_BYTES, PASSWORD, Source, Unreadable

Element: TypeAlias = etree._Element  # lxml's documented name for the type
MAX_RATIO = 200  # real XML shrinks to a tenth or a fiftieth


class Link(NamedTuple):
    kind: str  # the last word of its type, such as "footnotes"
    target: str


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.names = {name.replace("\\", "/").lower(): name for name in archive.namelist()}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self.names

    def data(self, name: str) -> bytes:
        if name not in self:
            raise Unreadable(f"is damaged, or is not what its ending says: it has no {name}.")
        with self.archive.open(self.names[name.lower()]) as member:
            return member.read(self.archive.getinfo(member.name).file_size)

    def xml(self, name: str) -> Element:
        return parse(self.data(name))

    def links(self, name: str) -> dict[str, Link]:
        """The parts that an Office part refers to, by their ids. The package itself is the part ""."""
        links = {}
        for link in self._listed(name):
            target = resolved(name, link.get("Target", ""))
            if link.get("TargetMode") != "External" and target in self:
                links[link.get("Id", "")] = Link(link.get("Type", "").rpartition("/")[2], target)
        return links

    def addresses(self, name: str) -> dict[str, str]:
        """The web and e-mail addresses that an Office part refers to, by their ids."""
        outside = [link for link in self._listed(name) if link.get("TargetMode") == "External"]
        return {link.get("Id", ""): link.get("Target", "") for link in outside}

    def linked(self, name: str, *kinds: str) -> list[str]:
        return [link.target for link in self.links(name).values() if link.kind in kinds]

    def main(self, usual: str) -> str:
        return next(iter(self.linked("", "officeDocument")), usual)

    def _listed(self, name: str) -> list[Element]:
        folder, base = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{base}.rels")
        return list(self.xml(listing)) if listing in self else []


@contextmanager
def opened(source: Source) -> Iterator[Package]:
    if olefile.isOleFile(str(source.path)):
        with olefile.OleFileIO(str(source.path)) as container:
            locked = container.exists("EncryptedPackage")
        raise Unreadable(PASSWORD if locked else "is in Office's format of before 2007. Save it in the present one.")
    if not zipfile.is_zipfile(source.path):
        raise Unreadable("is damaged, or is not what its ending says. Open it and save it again.")
    with zipfile.ZipFile(source.path) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_FILE_BYTES:
            raise Unreadable(f"unpacks to more than the limit of {MAX_FILE_BYTES // 1_000_000} MB.")
        texts = [member for member in members if "media/" not in member.filename]
        if sum(member.file_size for member in texts) > MAX_RATIO * max(source.path.stat().st_size, 100_000):
            raise Unreadable(f"unpacks to more than the limit of {MAX_RATIO} times its size.")
        package = Package(archive)
        if "META-INF/manifest.xml" in package and b"encryption-data" in package.data("META-INF/manifest.xml"):
            raise Unreadable(PASSWORD)
        yield package


def parse(data: bytes) -> Element:
    """No entity is fetched from a file or from the network."""
    parser = etree.XMLParser(resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True)
    return etree.fromstring(data, parser)


def resolved(name: str, target: str) -> str:
    """The part that a link in the part `name` leads to."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(name), unquote(target))).lstrip("/")


def tag(element: Element) -> str:
    """Return the tag without its namespace, which varies with the version of the format."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """Return an attribute's value, whatever its namespace."""
    values = [] if element is None else element.items()
    return next((str(value) for key, value in values if str(key).rpartition("}")[2] == name), default)


def child(element: Element | None, *path: str) -> Element | None:
    return None if element is None else element.find("/".join(f"{{*}}{name}" for name in path))
