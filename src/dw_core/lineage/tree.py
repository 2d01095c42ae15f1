"""Drawing a graph as an indented tree."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T", bound=Hashable)
DEEPEST = 16
"""Further down, a branch goes on as a tree of its own, so that lines stay on the screen."""


def tree(
    root: T, near: Callable[[T], Iterable[T]], name: Callable[[T], str], note: Callable[[T], str]
) -> Iterator[str]:
    """Each node is opened once, where it is nearest to the root. `note` is shown only there."""
    opened_under: dict[T, T | None] = {root: None}
    queue = deque([root])
    while queue:
        for node in near(parent := queue.popleft()):
            if node not in opened_under:
                opened_under[node] = parent
                queue.append(node)

    tops = [root]
    for top in tops:
        yield f"{name(top)}{note(top)}" if top == root else f"\n{name(top)}, continued"
        waiting = _below(top, near, "", 1)
        while waiting:
            parent, node, indent, is_last, depth = waiting.pop()
            line = f"{indent}{'└─' if is_last else '├─'} {name(node)}"
            if opened_under[node] != parent:
                yield f"{line} (shown elsewhere)"
            elif depth >= DEEPEST and any(True for _ in near(node)):
                tops.append(node)
                yield f"{line}{note(node)} (continued below)"
            else:
                yield f"{line}{note(node)}"
                waiting += _below(node, near, indent + ("   " if is_last else "│  "), depth + 1)


def _below(
    parent: T, near: Callable[[T], Iterable[T]], indent: str, depth: int
) -> list[tuple[T, T, str, bool, int]]:
    return [(parent, node, indent, not i, depth) for i, node in enumerate(reversed(list(near(parent))))]
