"""Reads and changes the XML of logback and Log4j 2.

Both read names without regard to case, and Log4j takes a setting as an attribute or as an element.
"""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

from tailproof.spec.errors import NoVerdict

DEEPEST = 50


class Setting(NamedTuple):
    """A value's place in a document: an attribute or, without one, the element's text."""

    element: Element
    attribute: str | None = None

    @property
    def text(self) -> str:
        return ((self.element.get(self.attribute) if self.attribute else self.element.text) or "").strip()

    def set(self, text: str) -> None:
        if self.attribute:
            self.element.set(self.attribute, text)
        else:
            self.element.text = text


def parse(data: bytes) -> Element:
    """Without namespaces."""
    try:
        root = fromstring(data)
    except (ParseError, ValueError, LookupError) as error:  # the last two for an unknown encoding
        raise NoVerdict(str(error)) from None
    _drop_namespaces(root, depth=0)
    return root


def _drop_namespaces(element: Element, depth: int) -> None:
    if depth > DEEPEST:
        raise NoVerdict(f"it is nested more than {DEEPEST} deep")
    element.tag = element.tag.rpartition("}")[2]
    element.attrib = {key: value for key, value in element.items() if not key.startswith("{")}
    for child in element:
        _drop_namespaces(child, depth + 1)


def is_one_of(element: Element, *tags: str) -> bool:
    return element.tag.lower() in map(str.lower, tags)


def find_all(element: Element, *tags: str) -> list[Element]:
    """At any depth."""
    return [each for each in element.iter() if is_one_of(each, *tags)]


def find(element: Element, *tags: str) -> Element | None:
    return next(iter(find_all(element, *tags)), None)


def setting(element: Element | None, name: str) -> Setting | None:
    if element is None:
        return None
    attributes = (Setting(element, key) for key in element.attrib if key.lower() == name.lower())
    return next(attributes, None) or next((Setting(each) for each in element if is_one_of(each, name)), None)


def texts_in(element: Element) -> Iterator[str]:
    """Every attribute and text, at any depth."""
    for each in element.iter():
        yield from (text.strip() for text in (each.text or "", *each.attrib.values()))


def remove(element: Element, *names: str) -> None:
    """Remove the children and the attributes with these names."""
    unwanted = [name.lower() for name in names]
    element[:] = [each for each in element if not is_one_of(each, *names)]
    element.attrib = {key: value for key, value in element.items() if key.lower() not in unwanted}


def replace(root: Element, old: Element, new: list[Element]) -> None:
    parent = next(each for each in root.iter() if old in list(each))
    index = list(parent).index(old)
    parent[index : index + 1] = new
