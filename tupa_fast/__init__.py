"""A fast UCCA semantic parser for English, German and French."""

import pkgutil

# In a clone, this folder hides the installed package, and only that one has the compiled modules.
__path__ = pkgutil.extend_path(__path__, __name__)

from tupa_fast.base.errors import TupaError
from tupa_fast.formats.records import read_graphs
from tupa_fast.graph import Graph, Sentence
from tupa_fast.graph.units import Edge, Unit
from tupa_fast.jobs.convert import convert_files
from tupa_fast.jobs.embed import embed_files
from tupa_fast.jobs.job import Summary
from tupa_fast.jobs.merge import merge_shards
from tupa_fast.jobs.models import export_model, train_model
from tupa_fast.parser import Parser
from tupa_fast.scoring.metric import Scores, evaluate
from tupa_fast.scoring.validate import broken_rules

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
    "train_model",
]
