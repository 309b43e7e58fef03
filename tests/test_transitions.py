import collections
import random

import numpy as np
import pytest
from support import V1_SYSTEM, graph_of, random_parses, random_sentence, shape

from tupa_fast import Graph, Scores, TupaError, _core, broken_rules
from tupa_fast.graph import IMPLICIT, PRIMARY, REMOTE, TERMINAL
from tupa_fast.text.segment import from_tokens
from tupa_fast.transitions.system import RESERVED_LABELS, Choices, TransitionSystem, collect_labels

LABELLED_MOVES = ("Node", "Left", "Right", "LeftRemote", "RightRemote", "NodeReduceShift", "RightReduce", "Implicit")
ACTIONS = ["Shift", "Reduce", "Swap", "Finish"]
ACTIONS += [f"{move}-{label[0]}" for move in LABELLED_MOVES for label in V1_SYSTEM.labels]

# These have a word under a punctuation unit, join two units twice, or have a unit of words with another child.
UNREACHABLE = {"107006", "114000", "142013", "143001", "565003", "665009", "848007", "923000", "941002"}


def is_reachable(graph, system=V1_SYSTEM):
    trace = system.trace([graph])
    return trace.states.valid[np.arange(len(trace.actions)), trace.actions].all()


def following(graph, system=V1_SYSTEM):
    """The policy that builds the graph."""
    actions = iter(system.trace([graph]).actions)
    return lambda _: Choices(np.array([next(actions)], np.int64), np.zeros(1, np.float32))


def test_the_oracle_rebuilds_every_gold_graph(gold):
    graphs = [graph for split in gold.values() for graph in split]
    assert len(graphs) == 12_723
    assert collect_labels(graphs) == V1_SYSTEM.labels
    for graph, rebuilt in zip(graphs, V1_SYSTEM.rebuild(graphs), strict=True):
        assert shape(rebuilt) == shape(graph), graph.id


def test_the_oracle_scores_100_on_v2_gold(gold_v2):
    graphs = [graph for split in gold_v2.values() for graph in split]
    system, scores = TransitionSystem(collect_labels(graphs), ["s0.first"], ["link"], implicit=True), Scores()
    for pair in zip(system.rebuild(graphs), graphs, strict=True):
        scores.add(*pair)
    assert scores.labeled.average.f1 == scores.implicit.f1 == 1
    assert sum(not is_reachable(graph, system) for graph in graphs) == 9


def test_the_masks_let_all_but_nine_gold_graphs_through(gold):
    assert sorted(graph.id for split in gold.values() for graph in split if not is_reachable(graph)) == sorted(
        UNREACHABLE
    )


def test_a_remote_edge_waits_for_its_parent_to_be_complete():
    graph = graph_of("[H [A Kim] [P came]] [H [A* Kim] [P ate] [A pie]]")
    assert " ".join(ACTIONS[action] for action in V1_SYSTEM.trace([graph]).actions) == (
        "Shift Node-A Shift Shift RightReduce-P Swap RightReduce-H Shift "
        "Shift NodeReduceShift-P Shift RightReduce-A LeftRemote-A Swap RightReduce-H Shift Reduce Finish"
    )


def test_implicit_units_come_when_their_parent_has_its_other_children():
    graph = graph_of("[H [P ∅] [A Kim] [A ∅] [D too]]")
    assert " ".join(ACTIONS[action] for action in V1_SYSTEM.trace([graph]).actions) == (
        "Shift NodeReduceShift-A Shift RightReduce-D Implicit-A Implicit-P RightReduce-H Finish"
    )
    assert shape(V1_SYSTEM.rebuild([graph])[0]) == shape(graph)


@pytest.mark.parametrize(
    ("predicts", "wanted", "expected"),
    [
        (True, True, "[H [P ∅] [A Kim] [D too]]"),
        (True, False, "[H [A Kim] [D too]]"),
        (False, True, "[H [A Kim] [D too]]"),
    ],
)
def test_a_scene_without_a_main_relation_gets_an_implicit_one(predicts, wanted, expected):
    system = TransitionSystem(V1_SYSTEM.labels, ["s0.first"], ["link"], implicit=predicts)
    graph = graph_of("[H [A Kim] [D too]]")
    assert shape(system.decode([graph.sentence], following(graph, system), wanted)[0]) == shape(graph_of(expected))


def test_a_rare_label_of_several_categories_is_learnt_as_its_first():
    graphs = [graph_of("[H [S+A mine] [P+A go]]"), graph_of("[H [S+A mine]]")]
    system = TransitionSystem(collect_labels(graphs, min_count=2), ["s0.first"], ["link"])
    assert str(system.rebuild(graphs)[0]) == "[H [S+A mine] [P go]]"


def test_features_describe_the_state():
    system = TransitionSystem(
        V1_SYSTEM.labels, ["s0.first", "s0.last", "s0.head", "t0.token"], ["s0.children", "buffer"]
    )
    trace = system.trace([graph_of("[H [A [E the] [C old] [E one]] [P left]]")])
    step = [ACTIONS[action] for action in trace.actions].index("NodeReduceShift-A")
    assert (trace.states.slots[step] // 4 - 1).tolist() == [0, 2, 1, 3]
    assert (trace.states.slots[step] % 4).tolist() == [0, 1, 2, 3]
    assert np.flatnonzero(trace.states.flags[step]).tolist() == [3, 8 + 1]
    assert trace.states.slots[0, :3].tolist() == [0, 1, 2]  # the bare root has no tokens


def test_the_papers_features_describe_the_state():
    slots = ["s0.form", "s0.left_child.form", "s0.right_child.form", "s1.form"]
    flags = [
        "s0.unit",
        "s1.left_parent.out_edges",
        "s1.right_parent.out_edges",
        "action_ratio",
        "node_ratio",
        "action_counts",
    ]
    system = TransitionSystem(V1_SYSTEM.labels, slots, flags, implicit=True)
    trace = system.trace([graph_of("[H [A Kim] [P came]] [H [A* Kim] [P ate] [A pie]]")])
    step = [ACTIONS[action] for action in trace.actions].index("LeftRemote-A") + 1  # with the second scene over Kim
    assert (trace.states.slots[step] // 4 - 1).tolist() == [-1, 2, 3, 0]
    unit, left, right, action_ratio, node_ratio, counts, _ = np.split(
        trace.states.flags[step], np.cumsum(system.core.flag_widths)
    )
    assert (unit, action_ratio, node_ratio) == (1, 16 * step // 4, 16 * 3 // 4)
    assert (sorted(left[left > 0]), sorted(right[right > 0])) == ([1, 1], [1, 2])
    assert counts.tolist() == np.bincount(trace.actions[:step], minlength=len(ACTIONS)).tolist()


def random_graph(generator):
    """Any tree, however discontinuous, with remote edges anywhere. It need not obey the label rules."""
    length = generator.randint(1, 25)
    loose, edges, units = [], [], 1
    tokens = generator.sample(range(length), length)
    while tokens or len(loose) > 2:
        source = tokens if tokens and (not loose or generator.random() < 0.6) else loose
        for _ in range(min(len(source), generator.randint(1, 3))):
            label = TERMINAL if source is tokens else (generator.choice("ACEHPR"),)
            edges.append((length + units, source.pop(generator.randrange(len(source))), label, PRIMARY))
        loose.append(length + units)
        units += 1
    edges += [(length, unit, ("H",), PRIMARY) for unit in loose]
    for _ in range(generator.randrange(5) if units > 2 else 0):
        edges.append((*generator.sample(range(length + 1, length + units), 2), (generator.choice("ACD"),), REMOTE))
    implicit = generator.randrange(4)
    for unit in range(units, units + implicit):
        edges.append((length + generator.randrange(1, units), length + unit, (generator.choice("APS"),), PRIMARY))
    return Graph.build(from_tokens("random", ["word"] * length), edges, [0] * units + [IMPLICIT] * implicit)


def test_the_oracle_rebuilds_random_graphs():
    generator = random.Random(0)
    graphs = [random_graph(generator) for _ in range(1000)]
    assert list(map(shape, V1_SYSTEM.rebuild(graphs))) == list(map(shape, graphs))


def outgoing_categories(graph):
    found = collections.defaultdict(set)
    for parent, _, label, _ in graph.labelled_edges():
        found[parent].update(label)
    return found.values()


@pytest.mark.parametrize("extra", [[], [("P", "A"), ("H", "A"), ("L", "R"), ("F", "T"), ("Q",)]])
def test_random_scores_give_well_formed_graphs(extra):
    system = TransitionSystem([*V1_SYSTEM.labels, *extra], ["s0.first"], ["link"], implicit=True)
    graphs = [graph for seed in range(150) for graph in random_parses(seed, [0, 1, 1, 2, 3, 5, 8, 13, 40], system)]
    assert [fault for graph in graphs for fault in broken_rules(graph)] == []
    assert sum(len(graph.remote_edges) for graph in graphs) > 100
    assert sum(graph.unit_kinds.count(IMPLICIT) for graph in graphs) > 100
    for categories in (found for graph in graphs for found in outgoing_categories(graph)):
        assert "Terminal" not in categories or categories <= {"Terminal", "U"}
        assert "A" not in categories or not categories.isdisjoint("PSH")
    assert sum(unit.is_discontinuous for graph in graphs for unit in graph.units) > 100


@pytest.mark.parametrize("length", [1, 30, 600])
@pytest.mark.parametrize("favourite", ["Swap", "Shift", "Reduce", "Finish", *LABELLED_MOVES, "nan"])
def test_no_scores_make_decoding_more_than_linear(favourite, length):
    generator = np.random.default_rng(length)
    liking = np.array([100.0 * (name.split("-")[0] == favourite) + 2 * (name in ("Shift", "Swap")) for name in ACTIONS])
    steps = 0

    def score(states):
        nonlocal steps
        steps += 1
        assert steps <= 30 * length + 44
        scores = np.full(len(liking), np.nan) if favourite == "nan" else liking + generator.normal(size=len(liking))
        return scores[None].astype(np.float32)

    (graph,) = V1_SYSTEM.decode([random_sentence(generator, length)], score)
    assert broken_rules(graph) == []


@pytest.mark.parametrize(
    "edges",
    [
        [(2, 3, "H"), (3, 0, "Terminal")],  # a token without a parent
        [(2, 3, "H"), (3, 0, "Terminal"), (3, 1, "Terminal"), (4, 1, "Terminal")],  # two parents
        [(3, 4, "A"), (4, 3, "A"), (3, 0, "Terminal"), (4, 1, "Terminal")],  # a cycle
        [(2, 3, "H"), (3, 0, "Terminal"), (3, 99, "Terminal")],  # no such node
    ],
)
def test_the_oracle_names_a_graph_that_is_no_tree(edges):
    rows = [(parent, child, (label,), PRIMARY) for parent, child, label in edges]
    with pytest.raises(TupaError, match="graph bad is not a tree"):
        V1_SYSTEM.trace([graph_of("[H [P go]]"), Graph.build(from_tokens("bad", ["a", "b"]), rows, [0, 0, 0])])


def test_labels_come_from_the_data_with_h_first():
    graph = graph_of("[A+H [T now] [P+A go]]")
    assert collect_labels([graph]) == (*RESERVED_LABELS, ("H", "A"), ("P", "A"), ("T",))
    with pytest.raises(TupaError, match="label T"):
        V1_SYSTEM.trace([graph])


@pytest.mark.parametrize(
    "name", ["s0.colour", "t0.first", "s-1.first", "s0.kind", "", "s0.uncle.form", "t0.left_child.token"]
)
def test_an_unknown_slot_is_refused(name):
    with pytest.raises(TupaError, match="unknown feature"):
        TransitionSystem(RESERVED_LABELS, [name], ["link"])


def test_too_many_labels_are_refused():
    pairs = [(first, second) for first in "ABCDEFGHIJKLMNOPQRSTUVWXYZ" for second in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"]
    with pytest.raises(TupaError, match="limit of 4095 actions"):
        TransitionSystem([*RESERVED_LABELS, *pairs], ["s0.first"], ["link"])


def test_the_core_checks_what_it_is_handed():
    for lengths in ([3], [-1, 3], [2**31 - 1, 2**31 - 1, 4]):
        with pytest.raises(ValueError, match="add up"):
            _core.Batch(V1_SYSTEM.core, np.array(lengths, np.int32), b"\0\0")
    batch = _core.Batch(V1_SYSTEM.core, np.array([2], np.int32), b"\0\0")
    with pytest.raises(ValueError, match="read-only"):
        batch.observe()[3][:] = True
    for size, kind in [((2, len(ACTIONS)), np.float32), ((1, 3), np.float32), ((1, len(ACTIONS)), np.float16)]:
        with pytest.raises(ValueError, match="a score for each"):
            batch.take_best(np.zeros(size, kind))
    for actions in ([0, 0], [-1], [len(ACTIONS)], [ACTIONS.index("Reduce")]):
        with pytest.raises(ValueError, match="action"):
            batch.take_chosen(np.array(actions), np.zeros(1, np.float32))
    with pytest.raises(ValueError, match="log-probability"):
        batch.take_chosen(np.array([0]), np.zeros(0, np.float32))
    with pytest.raises(ValueError, match="one gold graph"):
        batch.follow_oracle(np.zeros((1, 4), np.int32), np.array([5], np.int32), np.array([1], np.int32), b"\0")
    with pytest.raises(TupaError, match="unknown feature"):
        TransitionSystem(RESERVED_LABELS, ["s0.first"], ["a3.action"])
