"""Helpers for lxml elements."""

from lxml.etree import _Element as Element

XML_SPACE_ATTRIBUTE = "{http://www.w3.org/XML/1998/namespace}space"


def get_local_name(element: Element) -> str:
    """Return the tag without its namespace, or "" for a comment or a processing instruction."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def qualify_name(element: Element, local_name: str) -> str:
    """Return `local_name` in the namespace of `element`."""
    namespace, separator, _ = element.tag.rpartition("}")
    return namespace + separator + local_name


def get_attributes(element: Element) -> dict[str, str]:
    return {str(name): str(value) for name, value in element.items()}


def get_indentation(parent: Element) -> str | None:
    """Return the whitespace before the first child of `parent`."""
    return parent.text if (parent.text or "").isspace() else None


def ensure_child(parent: Element, tag: str) -> Element:
    """Return the child with `tag`, which is inserted before the others if it is missing."""
    child = parent.find(tag)
    if child is None:
        child = parent.makeelement(tag)
        parent.insert(0, child)
    return child


def remove_element(element: Element) -> None:
    """Remove `element` and its tail from its parent."""
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def append_text(parent: Element, text: str) -> None:
    last_child = next(parent.iterchildren(reversed=True), None)
    if last_child is None:
        parent.text = (parent.text or "") + text
    else:
        last_child.tail = (last_child.tail or "") + text
