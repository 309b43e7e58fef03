import dataclasses
import random
import re

import networkx
import numpy as np
import pytest
from support import graph_of, random_parses

from tupa_fast import Sentence, read_graphs, scene_rows, unit_rows
from tupa_fast.formats.anchors import on_shared_tokens
from tupa_fast.formats.splitting import split_graph
from tupa_fast.text.segment import from_tokens

# Kept apart from the product's own list, so that a word which is dropped there fails here.
NEGATION = re.compile(
    r"(?i)not|n't|no|never|nobody|nothing|none|neither|nor|without"
    r"|nicht|nichts|kein(?:e[mnrs]?|eswegs)?|nie(?:mals|mand)?|weder|ohne|ne|n'|pas|jamais|rien|aucune?|sans|ni"
)


def written_as(text, brackets):
    """The graph, with its tokens spaced as in the text."""
    graph, offsets = graph_of(brackets), [(0, 0)]
    for token in graph.tokens:
        start = text.index(token, offsets[-1][1])
        offsets.append((start, start + len(token)))
    return dataclasses.replace(graph, sentence=from_tokens("1", graph.tokens, text, offsets[1:]))


@pytest.mark.parametrize(
    ("brackets", "texts"),
    [
        ("[H [A Kim] [P#1 [F did]] [D not] [P#1 [C leave]] .]", ["Kim did not leave"]),
        ("[H [A Il] [F ne] [P dort] [D pas]]", ["Il ne dort pas"]),
        ("[L After] [H [P graduation] [A* Mira]] , [H [A Mira] [P moved]]", ["Mira graduation", "Mira moved"]),
        ("[H [P Buy] [A* cake]] [L and] [H [P eat] [A cake]]", ["Buy cake", "eat cake"]),
        ("[H [A Kim] , [T today] , [P came] ,] [L and] [H [A* Kim] [P left] .]", ["Kim , today , came", "Kim left"]),
        (
            "[H [A Kim] [P left]] [L without] [H [A* Kim] [P paying]] [L or] [H [A* Kim] [P asking]]",
            ["Kim left", "Kim without paying", "Kim without asking"],
        ),
        (
            "[L Without] [H [H [P paying]] [L and] [H [P asking]]] , [H [A Kim] [P left]]",
            ["Without paying", "Without asking", "Kim left"],
        ),
        (
            "[L#1 Weder] [H [P kam] [A er]] [L#1 noch] [H [P schrieb] [A sie]]",
            ["Weder kam er", "noch schrieb sie"],
        ),
        ("[L#1 Not only] [H [P sing]] [L#1 but] [H [P dance]]", ["Not only sing", "dance"]),
        ("[H [P Walk]] [L instead of] [H [P driving]]", ["Walk", "instead of driving"]),
        ("[G No] , [H [A Kim] [P came]] [L and] [H [A Lee] [P left]]", ["No , Kim came", "Lee left"]),
        ("[H [P Bring] [A [Q no] [E [S bad] [A* food]] [C food]]]", ["Bring no bad food", "no bad food"]),
        ("[H [P Go] [D [R sans] [C [P payer]]]]", ["Go sans payer", "sans payer"]),
        ("[H [A [E Kein] [C Hund]] [P kam]] [L oder] [H [A* Hund] [P bellte]]", ["Kein Hund kam", "Kein Hund bellte"]),
        ("[H [A [C Nobody] [E [A who] [P came]]] [P ate]]", ["Nobody who came ate", "Nobody who came"]),
        ("[H [D not] [P eat]] [L or] [H [D* not] [P drink]]", ["not eat", "not drink"]),
        (
            "[H [A Er] [F hat] [D nicht] [P gegessen]] [L oder] [H [A* Er] [P getrunken]] [L oder] [H [P geruht]]",
            ["Er hat nicht gegessen", "Er nicht getrunken", "nicht geruht"],
        ),
        (
            "[H [A Je] [D n'] [F ai] [T jamais] [P mangé]] [L ou] [H [A* Je] [P bu] [A ici]]",
            ["Je n' ai jamais mangé", "Je n' jamais bu ici"],
        ),
        ("[H [A [Q No] [C one]] [P came]] [L or] [H [P called]]", ["No one came", "No one called"]),
        (
            "[H [A I] [P#1 [F did]] [D not] [P#1 [C eat]]] [L or] [H [A* I] [P drink]]",
            ["I did not eat", "I not drink"],
        ),
        (
            "[H [D Sadly] [D never] [D stop] [P talking] [D loudly]] [L or] [H [P eating]]",
            ["Sadly never stop talking loudly", "never stop eating"],
        ),
        (
            "[H [A He] [D never] [P smoked]] , [H [A* He] [P drank]] , [L or] [H [A* He] [P bet]] [L but] [H [P ran]]",
            ["He never smoked", "He never drank", "He never bet", "ran"],
        ),
        (
            "[H [P Go]] [L without] [H [P paying]] , [H [P asking]] , [H [P waiting]] [L or] [H [P waving]]",
            ["Go", "without paying", "without asking", "without waiting", "without waving"],
        ),
        # A negation goes no further than its own phrase, scene or sentence.
        ("[H [D not] [P eat]] [L but] [H [P drink]]", ["not eat", "drink"]),
        ("[H [S Have] [A [C [Q no] [C salt]] [N but] [C [P hope]]]]", ["Have no salt but hope", "hope"]),
        ("[H [P See] [A [Q no] [C end] [E [R of] [E [S big]] [C cats]]]]", ["See no end of big cats", "big"]),
        ("[H [D Never] [P go]] [L or] [H [A you] [P pay]]", ["Never go", "you pay"]),
        ("[H [A I] [D never] [P came]] [L or] [H [A* I] [S [F was] [C late]]]", ["I never came", "I was late"]),
        ("[H [A Il] [D ne] [P dort] [D pas]] [L ou] [H [A* Il] [P rêve]]", ["Il ne dort pas", "Il rêve"]),
        ("[H [D not] [P eat]] [L or] [H [D never] [P drink]]", ["not eat", "never drink"]),
        ("[H [A They] [D never] [P check]] , [L or] [H [A* They] [P lie]]", ["They never check", "They lie"]),
        ("[H [D Never] [P walk]] , [H [P run]] [L and] [H [P jump]]", ["Never walk", "run", "jump"]),
        ("[H [D Never] [P go]] , [H [A we] [P pay]] [L or] [H [P beg]]", ["Never go", "we pay", "beg"]),
        ("[H [P Stay]] [G not] . [H [P Go]]", ["Stay not", "Go"]),
    ],
)
def test_a_scene_says_what_was_said(brackets, texts):
    graph = graph_of(brackets)
    assert [scene.scene_text for scene in graph.scenes] == [row["text"] for row in scene_rows(graph)] == texts


def test_a_scene_keeps_the_spacing_of_the_source():
    graph = written_as(
        "Kim came\nhome, but didn't stay.",
        "[H [A Kim] [P came] [A home] ,] [L but] [H [A* Kim] [P#1 did] [D n't] [P#1 stay] .]",
    )
    assert [(scene.scene_text, scene.predicate) for scene in graph.scenes] == [
        ("Kim came home", "came"),
        ("Kim didn't stay", "didn't stay"),
    ]


def test_a_scene_has_its_parts_its_linker_and_its_role():
    graph = graph_of(
        "[L If] [H [A [C men] [E [P running]]] [D often] [P say] [A [H [S yes]] [L or] [H [S so]]] [T now]] "
        "[H [G [P see]] [P stop]] [L though] ."
    )
    assert [(scene.main_relation.text, scene.role, scene.linker) for scene in graph.scenes] == [
        ("say", "parallel", "If"),
        ("running", "elaborator", ""),
        ("yes", "participant", ""),
        ("so", "participant", "or"),
        ("stop", "parallel", "though"),
        ("see", "other", ""),
    ]
    assert [unit.text for unit in graph.scenes[0].adverbials + graph.scenes[0].times] == ["often", "now"]


def check_negations(graph):
    """Each negation is in an outermost row, and in its own scene's text and its predicate or participants."""
    rows = scene_rows(graph)
    by_number = {f"1.{row['scene']}": row for row in rows}
    outermost = " ".join(row["text"] for row in rows if row["parent_scene"] is None).split()
    found = 0
    for holder in graph.units:
        for word in filter(NEGATION.fullmatch, (graph.tokens[position] for position in holder.own_positions)):
            found += 1
            assert outermost.count(word) >= graph.tokens.count(word), graph
            unit, governed = holder, []
            while unit and unit.id not in by_number:
                if unit.category == "L" and not unit.is_discontinuous:
                    after = unit.positions[-1] + 1
                    if graph.sentence.punctuation[after : after + 1] == b"\0":
                        governed += [
                            sister
                            for sister in unit.parent.children
                            if sister.category == "H" and after in sister.positions
                        ]
                unit = unit.parent
            for scene in filter(lambda scene: scene and scene.id in by_number, [unit, *governed]):
                row = by_number[scene.id]
                assert word in row["text"].split(), graph
                assert word in f"{row['predicate']} {row['participants']}".split(), graph
    for edge in graph.remote_edges:
        if edge.parent.is_scene:
            assert set(filter(NEGATION.fullmatch, edge.child.tokens)) <= set(edge.parent.scene_text.split()), graph
    return found


@pytest.mark.parametrize("scheme", ["gold", "gold_v2"])
def test_no_gold_graph_loses_a_negation(scheme, request):
    graphs = [graph for split in request.getfixturevalue(scheme).values() for graph in split]
    assert sum(check_negations(graph) for graph in graphs if any(map(NEGATION.fullmatch, graph.tokens))) > 2000


def test_no_graph_of_any_shape_loses_a_negation(fuzz_rounds):
    generator = random.Random(0)
    found = 0
    for seed in range(fuzz_rounds // 20):
        for graph in random_parses(seed, range(25)):
            words = iter(generator.sample(["not", "ohne", "jamais", "or", *(f"w{n}" for n in range(21))], 25))
            tokens = [next(words) if token == "word" else token for token in graph.tokens]
            worded = dataclasses.replace(graph, sentence=from_tokens("1", tokens))
            found += check_negations(worded)
            assert len(unit_rows(worded)) == len(worded.units)
    assert found > fuzz_rounds


@pytest.mark.parametrize(
    "change",
    [
        {"unit_ids": [1]},
        {"edge_confidences": np.zeros(1, np.float32)},
        {"sentence": Sentence("1", ["I", "go"], b"")},
        {"sentence": Sentence("1", ["I", "go"], bytes(2), paragraphs=[1])},
    ],
)
def test_a_graph_whose_parts_do_not_fit_is_refused(change):
    with pytest.raises(ValueError, match="needs"):
        scene_rows(dataclasses.replace(graph_of("[H [A I] [P go]]"), **change))


def with_confidences(graph):
    """Each edge's confidence is the number of its child, in hundredths."""
    return dataclasses.replace(graph, confidence=0.75, edge_confidences=(graph.edges[:, 1] / 100).astype(np.float32))


def test_confidences_reach_edges_units_scenes_and_rows():
    plain = graph_of("[H [A Kim] [P left] .]")  # the units are the nodes from 3 to 7
    graph = with_confidences(plain)
    (scene,) = graph.scenes
    assert [edge.confidence for edge in scene.edges] == pytest.approx([0.05, 0.06, 0.07])
    assert (graph.root.confidence, scene.confidence, scene.scene_confidence) == pytest.approx((None, 0.04, 0.05))
    assert [(row["confidence"], row["graph_confidence"]) for row in scene_rows(graph)] == [(0.05, 0.75)]
    assert [row["confidence"] for row in unit_rows(graph)] == [None, 0.04, 0.05, 0.06, 0.07]
    assert {plain.scenes[0].scene_confidence, plain.root.edges[0].confidence, scene_rows(plain)[0]["confidence"]} == {
        None
    }


def test_confidences_survive_the_cutting_of_passages_and_of_tokens():
    def by_text(graph):
        return {(unit.category, "".join(unit.tokens)): unit.confidence for unit in graph.units[1:]}

    passage = with_confidences(written_as("Jo-Lu left. Go!", "[H [A Jo-Lu] [P left]] . [H [P Go]] !"))
    first, second = split_graph(passage)
    cut, _ = on_shared_tokens(passage, written_as("Jo-Lu left. Go!", "[H [A Jo - Lu] [P left]] . [H [P Go]] !"))
    assert by_text(first) | by_text(second) == by_text(cut) == by_text(passage)
    assert (len(cut.tokens), cut.confidence, second.confidence) == (7, 0.75, 0.75)


def test_a_graph_becomes_one_of_networkx(tmp_path):

    graph = with_confidences(graph_of("[H [A Kim] [P came] [A ∅]] [L and] [H [A* Kim] [P+A left]] ."))
    network = graph.to_networkx()
    assert (network.graph["root"], network.graph["confidence"]) == ("1.1", 0.75)
    assert network.nodes["1.7"] == {"kind": "scene", "text": "Kim left"}
    assert network.nodes["0.5"] == {"kind": "punctuation", "text": ".", "position": 4}
    assert [(child, data["category"], data["remote"]) for _, child, data in network.out_edges("1.7", data=True)] == [
        ("1.3", "A", True),
        ("1.8", "P+A", False),
    ]
    assert network.edges["1.7", "1.3", 0]["confidence"] == pytest.approx(0.07)
    (tmp_path / "in.xml").write_text(graph.to_xml())
    networkx.write_graphml(next(read_graphs(tmp_path / "in.xml")).to_networkx(), tmp_path / "out.graphml")
    assert networkx.read_graphml(tmp_path / "out.graphml").number_of_edges() == len(graph.edges)
