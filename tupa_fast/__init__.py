"""A fast UCCA semantic parser for English, German and French."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

# In a clone, this folder hides the installed package, and only that one has the compiled modules.
__path__ = pkgutil.extend_path(__path__, __name__)

from tupa_fast.base.errors import TupaError
from tupa_fast.formats.records import read_graphs, read_sentences
from tupa_fast.formats.tables import scene_rows, unit_rows
from tupa_fast.graph import Graph, Sentence
from tupa_fast.graph.units import Edge, Unit
from tupa_fast.jobs.job import Summary
from tupa_fast.parser import Parser

if TYPE_CHECKING:
    from tupa_fast.jobs.convert import convert_files
    from tupa_fast.jobs.embed import embed_files
    from tupa_fast.jobs.merge import merge_shards
    from tupa_fast.jobs.models import export_model, train_model
    from tupa_fast.scoring.metric import Scores, evaluate
    from tupa_fast.scoring.validate import broken_rules
else:
    # Parsing needs none of these, so each is imported when it is first used.
    _MODULES = {
        "convert_files": "jobs.convert",
        "embed_files": "jobs.embed",
        "merge_shards": "jobs.merge",
        "export_model": "jobs.models",
        "train_model": "jobs.models",
        "Scores": "scoring.metric",
        "evaluate": "scoring.metric",
        "broken_rules": "scoring.validate",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_MODULES]


__all__ = [
    "Edge",
    "Graph",
    "Parser",
    "Scores",
    "Sentence",
    "Summary",
    "TupaError",
    "Unit",
    "broken_rules",
    "convert_files",
    "embed_files",
    "evaluate",
    "export_model",
    "merge_shards",
    "read_graphs",
    "read_sentences",
    "scene_rows",
    "train_model",
    "unit_rows",
]
