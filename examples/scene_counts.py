"""Did a simplification give each scene a sentence of its own? SAMSA builds on these counts.

python examples/scene_counts.py "ORIGINAL" "SIMPLIFIED"
"""

import sys

from tupa_fast import Parser


def main(original: str, simplified: str) -> None:
    parser = Parser()
    for title, text in (("original", original), ("simplified", simplified)):
        graphs = parser.parse_text(text)
        scenes = [scene.scene_text for graph in graphs for scene in graph.scenes]
        print(f"{title}: sentences {len(graphs)}, scenes {len(scenes)} ({'; '.join(scenes)})")


if __name__ == "__main__":
    main(*sys.argv[1:])
