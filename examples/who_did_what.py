"""List each scene's main relation and participants, including those understood from another scene.

python examples/who_did_what.py examples/story.txt
"""

import sys
from pathlib import Path

from tupa_fast import Parser


def main(path: str) -> None:
    for graph in Parser().parse_text(Path(path).read_text("utf-8")):
        for scene in graph.units:
            if scene.main_relation:
                participants = (" & ".join(center.text for center in unit.centers) for unit in scene.participants)
                print(f"{scene.main_relation.text}({', '.join(participants)})")


if __name__ == "__main__":
    main(*sys.argv[1:])
