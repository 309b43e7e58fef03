"""A fast UCCA semantic parser for English, German and French."""

import pkgutil

# In a clone, this folder hides the installed package, and only that one has the compiled modules.
__path__ = pkgutil.extend_path(__path__, __name__)

from tupa_fast.errors import TupaError
from tupa_fast.formats.inputs import read_graphs
from tupa_fast.graph import Graph, Sentence
from tupa_fast.parser import Parser
from tupa_fast.scoring.metric import Scores, evaluate
from tupa_fast.scoring.validate import broken_rules
from tupa_fast.units import Edge, Unit

__all__ = [
    "Edge",
    "Graph",
    "Parser",
    "Scores",
    "Sentence",
    "TupaError",
    "Unit",
    "broken_rules",
    "evaluate",
    "read_graphs",
]
