"""Drawing a graph as an indented tree."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T", bound=Hashable)
DEEPEST = 16
"""Further down, a branch goes on as a tree of its own, so that lines stay on the screen."""
# What is drawn before a child, and then before the lines under it.
_MIDDLE = ("├─", "│  ")
_LAST = ("└─", "   ")


def tree(
    root: T, children: Callable[[T], Iterable[T]], name: Callable[[T], str], note: Callable[[T], str]
) -> Iterator[str]:
    """The lines of a tree. A node's children and `note` are shown once, where it is nearest to the root."""
    nearest_parent = _nearest_parents(root, children)
    tops = deque([root])
    while tops:
        top = tops.popleft()
        if top == root:
            yield f"{name(top)}{note(top)}"
        else:
            yield f"\n{name(top)}, continued"
        # A level is an open node, the indent of its children, and those of them that are left to draw.
        levels = [(top, "", deque(children(top)))]
        while levels:
            parent, indent, siblings = levels[-1]
            if not siblings:
                levels.pop()
                continue
            node = siblings.popleft()
            branch, rail = _MIDDLE if siblings else _LAST
            line = f"{indent}{branch} {name(node)}"
            if nearest_parent[node] != parent:
                yield f"{line} (shown elsewhere)"
            elif len(levels) >= DEEPEST and list(children(node)):
                tops.append(node)
                yield f"{line}{note(node)} (continued below)"
            else:
                yield f"{line}{note(node)}"
                levels.append((node, indent + rail, deque(children(node))))


def _nearest_parents(root: T, children: Callable[[T], Iterable[T]]) -> dict[T, T | None]:
    """Each node's parent on a shortest path from the root."""
    parents: dict[T, T | None] = {root: None}
    queue = deque([root])
    while queue:
        parent = queue.popleft()
        for node in children(parent):
            if node not in parents:
                parents[node] = parent
                queue.append(node)
    return parents
