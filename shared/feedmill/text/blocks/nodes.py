"""A small tree, for the parts of a page that cannot be read from left to right: formulas and code."""

from collections.abc import Iterator
from dataclasses import dataclass

from feedmill.text.blocks.parts import Attributes


@dataclass(slots=True, eq=False)
class Node:
    tag: str
    attributes: Attributes
    children: list["Node | str"]

    @property
    def classes(self) -> list[str]:
        return self.attributes.get("class", "").split()

    @property
    def elements(self) -> list["Node"]:
        return [child for child in self.children if isinstance(child, Node)]

    @property
    def text(self) -> str:
        return "".join([child if isinstance(child, str) else child.text for child in self.children])

    def walk(self) -> Iterator["Node"]:
        """Itself and all below it, in page order."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.elements)
