from tupa_fast.graph import Graph
from tupa_fast.graph.units import Edge, Unit

def make_units(graph: Graph, unit_class: type[Unit], edge_class: type[Edge]) -> tuple[list[Unit], list[Unit]]: ...
