from tupa_fast.graph import Graph

_Counts = tuple[int, int, int]

class Comparison:
    edges: list[tuple[_Counts, _Counts]]
    by_category: dict[str, _Counts]
    implicit: _Counts
    def __init__(self, guessed: Graph, gold: Graph) -> None: ...
