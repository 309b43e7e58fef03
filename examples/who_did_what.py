"""List what is said in each scene, and of whom, including participants that are understood from another scene.

python examples/who_did_what.py examples/story.txt
"""

import sys
from pathlib import Path

from tupa_fast import Parser, scene_rows


def main(path: str) -> None:
    for row in scene_rows(Parser().parse_text(Path(path).read_text("utf-8"))):
        # An inner scene may be only wished for or denied, so it is shown as part of the scene around it.
        if row["parent_scene"] is None:
            print(f"{row['predicate']}({row['participants']})")


if __name__ == "__main__":
    main(*sys.argv[1:])
