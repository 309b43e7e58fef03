"""The named sets of features. docs/model-format.md says what each feature is."""

from __future__ import annotations

from typing import Literal, NamedTuple

Features = Literal["default", "full", "submission", "forms"]
NonTerminals = Literal["aggregated", "discrete"]


class Layout(NamedTuple):
    """The names of a classifier's features: token slots, flags and node slots."""

    slots: tuple[str, ...]
    flags: tuple[str, ...]
    nodes: tuple[str, ...] = ()


DEFAULT = Layout(
    slots=(
        *(f"{node}.{token}" for node in ("s0", "s1") for token in ("first", "last", "head", "child")),
        *("s2.first", "s2.head", "b0.first", "b0.head", "b1.first", "t-1.token", "t0.token", "t1.token"),
    ),
    flags=(
        *(
            f"{node}.{attribute}"
            for node in ("s0", "s1", "s2", "b0")
            for attribute in ("kind", "incoming", "outgoing", "latest_label", "remotes", "children", "lag")
        ),
        *(f"{node}.{attribute}" for node in ("s0", "s1") for attribute in ("first_label", "size", "gap")),
        *("s3.kind", "b1.kind", "a0.action", "a1.action", "a2.action", "link", "stack", "buffer", "returned"),
    ),
)

_ITEMS = ("s0", "s1", "s2", "b0", "b1", "b2")
_CHILDREN = tuple(f"{item}.{side}_child" for item in _ITEMS for side in ("left", "right"))
_PARENTS = tuple(f"{item}.{side}_parent" for item in _ITEMS for side in ("left", "right"))
_NODES = (*_ITEMS, *_CHILDREN, *_PARENTS)


def named_layout(features: Features, non_terminals: NonTerminals) -> Layout:
    """All but the default are the sets of Pütz and Glocker (2019)."""
    if features == "default":
        return DEFAULT
    slots = tuple(f"{node}.form" for node in (*_ITEMS, *_CHILDREN))  # a parent is never a token
    flags = (*(f"{node}.unit" for node in _NODES), "action_counts", "action_ratio", "node_ratio")
    if features == "forms":
        return Layout(slots, flags)
    if features == "full":
        flags += ("a0.action", "a1.action", "a2.action")
    if non_terminals == "discrete":
        return Layout(
            slots, (*flags, *(f"{node}.{name}" for node in _NODES for name in ("in_edges", "out_edges", "height")))
        )
    return Layout(slots, flags, tuple(f"{node}.yield" for node in _NODES))
