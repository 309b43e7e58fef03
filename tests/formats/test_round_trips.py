"""We read what we write: any chain of XML and MRP gives the same valid graph back."""

import dataclasses
import random

import pytest
from mtool_checks import assert_passes_mtool
from support import random_parses, shape

from tupa_fast import Graph, Sentence, broken_rules, evaluate
from tupa_fast.formats import mrp, xml
from tupa_fast.graph import IMPLICIT, PRIMARY, REMOTE

WORDS = ["Kim", "left", "l'eau", "don't", "Zoe\u0308", "שלום", "中文", "3.5", "e.g.", "Ein-", "http://a.b/c?d=1&e"]
SYMBOLS = [*".,!?\"'&<>[]\\$°+-«»…∅©", "😀", "👩\u200d💻", "&amp;", "-LRB-", "\u0301", "\ufe0f", "\ue000", "\u0378"]
SPACES = [*" " * 8, "", "", "  ", *"\t\n\r\x85\u00a0\u2028\u202f\u3000"]
INVISIBLE = [*"\u00ad\u061c\u180e\u200b\u200c\u200d\u200e\u202e\u2060\ufeff\x7f\U000e0041"]
NOT_IN_XML = ["\x00", "\x07", "\x1b[32m", "\x1f", "\ufffe"]


def awkward_text(generator, pieces, extra=()):
    kinds = [WORDS, WORDS, SYMBOLS, [*INVISIBLE, *extra]]
    return "".join(generator.choice(generator.choice(kinds)) + generator.choice(SPACES) for _ in range(pieces))


def awkward_sentence(generator, length):
    """Tokens as XML can give them: empty, with spaces, and of either type whatever their spelling."""
    tokens = [awkward_text(generator, generator.choice([0, 1, 1, 1, 2])) for _ in range(length)]
    return Sentence("1", tokens, bytes(generator.random() < 0.3 for _ in tokens))


def with_v2_features(graph, generator):
    """Give some edges a second category, and some scenes an implicit participant that may be remote too."""
    kinds, scenes, edges = list(graph.unit_kinds), [], []
    for parent, child, label, kind in graph.labelled_edges():
        is_relation = label in (("P",), ("S",))
        edges.append(
            (parent, child, generator.choice([label, (*label, "A"), ("D", *label)]) if is_relation else label, kind)
        )
        scenes += [parent] * is_relation
    for scene in scenes[::2]:
        implicit = len(graph.tokens) + len(kinds)
        kinds.append(IMPLICIT)
        edges.append((scene, implicit, generator.choice([("A",), ("A", "D")]), PRIMARY))
        edges += [(other, implicit, ("A",), REMOTE) for other in generator.sample(scenes, 1) if other != scene]
    return Graph.build(graph.sentence, edges, kinds)


def through_xml(graph):
    return xml.read_graph(xml.parse_xml(graph.to_xml()))


def through_mrp(graph):
    return mrp.read_graph(graph.to_mrp())


def contents(graph):
    unsaid = sorted(
        (unit.positions, edge.categories, edge.remote)
        for unit in graph.units
        for edge in unit.edges
        if edge.child.is_implicit
    )
    return graph.id, list(graph.tokens), graph.sentence.punctuation, shape(graph), unsaid


def assert_survives(graph, chain):
    assert broken_rules(graph) == []
    expected, again = contents(graph), graph
    for step in chain:
        again = step(again)
        assert contents(again) == expected
    assert broken_rules(again) == []
    assert evaluate([again], [graph]).labeled.average.f1 == 1


def any_chain(generator):
    return generator.choices([through_xml, through_mrp], k=2) + generator.sample([through_xml, through_mrp], 2)


def test_parses_of_awkward_input_survive(parser, fuzz_rounds):
    generator = random.Random(0)
    inputs = [awkward_text(generator, generator.randrange(12), NOT_IN_XML) for _ in range(fuzz_rounds // 2)]
    inputs += [awkward_sentence(generator, generator.randrange(8)) for _ in range(fuzz_rounds // 4)]
    for graph in parser.parse_many(inputs):
        assert_passes_mtool(graph.to_mrp())
        assert_survives(graph, any_chain(generator))
        if graph.tokens:  # parsing our own output again starts from the same tokens
            sentence = mrp.read_sentence(graph.to_mrp(), None)
            assert (sentence.tokens, sentence.punctuation) == (list(graph.tokens), graph.sentence.punctuation)


def test_odd_graphs_with_implicit_units_and_several_categories_survive(fuzz_rounds):
    generator = random.Random(1)
    implicit = 0
    for seed in range(fuzz_rounds // 10):
        for graph in random_parses(seed, [1, 4, 12]):
            sentence = awkward_sentence(generator, len(graph.tokens))
            graph = with_v2_features(dataclasses.replace(graph, sentence=sentence), generator)
            implicit += graph.unit_kinds.count(IMPLICIT)
            assert_passes_mtool(graph.to_mrp())
            assert_survives(graph, any_chain(generator))
    assert implicit > fuzz_rounds // 20


@pytest.mark.parametrize("gap", [" ", "\u200b" * 300], ids=["spaces", "invisible"])
def test_a_very_long_line_survives(gap, parser):
    graph = parser.parse(f"Kim left &{gap}Lee stayed. " * 400)
    assert len(graph.tokens) == 2400
    assert_survives(graph, [through_mrp, through_xml, through_mrp])
