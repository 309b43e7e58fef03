"""Give each parallel scene a line of its own, after the first splitting rule of Sulem, Abend and Rappoport (2018).

python examples/split_scenes.py "Mary opened the door and called the doctor."
"""

import sys

from tupa_fast import Graph, Parser, scene_rows


def split(graph: Graph) -> list[str]:
    return [row["text"] for row in scene_rows(graph) if row["parent_scene"] is None]


if __name__ == "__main__":
    print(*split(Parser().parse(sys.argv[1])), sep="\n")
