"""The GPU's engine. Each test of it runs on the CPU provider, and under `pytest -m cuda` on a card."""

import importlib.metadata
import json
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from support import RELEASED, shape

from tupa_fast import Parser, TupaError, evaluate, export_model
from tupa_fast.base.limits import MAX_SENTENCE_TOKENS
from tupa_fast.inputs.store import Stores
from tupa_fast.parsing import pipeline
from tupa_fast.runtime import buckets, cuda, gpu, rewrite
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.model import BUNDLED, BUNDLED_MODEL, Model
from tupa_fast.runtime.session import Device
from tupa_fast.text.segment import from_line

LINES = [f"Kim saw {'very ' * (number % 7)}old ships and waved {number} times." for number in range(30)]
SENTENCES = [from_line(str(number), line, None) for number, line in enumerate(LINES)]
LONGER_THAN_A_WINDOW = from_line("long", " and ".join(["the crew lowered the boats"] * 28), None)


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    if request.param == "cuda":
        cuda.start_cuda()
    return Device(request.param)


@pytest.fixture(scope="module")
def model(device):
    return Model(BUNDLED_MODEL, device)


def differences(path, device, sentences, stores=None, scheme=None):
    """Along the CPU's parse: how far the device's choice is below the best, and the error of its log-probability."""
    on_cpu, there = Model(path, None, scheme), Model(path, device, scheme)
    inputs, joins = on_cpu.reader.read(sentences, stores), on_cpu.system.most_joins(sentences)
    score, choose = on_cpu.engine.policy(inputs, joins), there.engine.policy(inputs, joins)
    shortfalls, errors = [], []

    def both(states):
        scores, choices = score(states), choose(states)
        valid = np.where(states.valid, scores, -np.inf)
        expected = valid - np.logaddexp.reduce(valid, axis=1, keepdims=True)
        chosen = expected[np.arange(len(valid)), choices.actions]
        shortfalls.extend(expected.max(axis=1) - chosen)
        errors.extend(abs(chosen - choices.log_probabilities))
        return scores

    on_cpu.system.decode(sentences, both)
    return np.array(shortfalls), np.array(errors)


def test_a_float_export_differs_only_by_half_precision(device, tiny_run, tmp_path):
    export_model(tiny_run, tmp_path / "model", quantised=False)
    assert np.max(differences(tmp_path / "model", device, [*SENTENCES, LONGER_THAN_A_WINDOW])) < 0.05


def test_so_does_a_float_ensemble_with_a_child_module(device, paper_run, tiny_store, tiny_graphs, tmp_path):
    export_model(paper_run, tmp_path / "model", quantised=False)
    stores = Stores([tiny_store])
    sentences = [stores.locate(graph.sentence) for graph in tiny_graphs]
    assert np.max(differences(tmp_path / "model", device, sentences, stores)) < 0.01


@pytest.mark.parametrize(("name", "scheme"), [("default", "v1"), ("default", "v2"), ("accurate", "v2")])
def test_a_bundled_model_differs_only_in_near_ties(name, scheme, device):
    shortfalls, errors = differences(BUNDLED[name], device, [*SENTENCES[:7], LONGER_THAN_A_WINDOW], scheme=scheme)
    assert np.mean(shortfalls > 0) < 0.03 and shortfalls.max() < 1 and errors.mean() < 0.03


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*/*.tupa")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_file_gives_its_graphs_and_confidences(path, device, tiny_graphs):
    on_cpu, there = Model(path), Model(path, device)
    stores = on_cpu.reader.open_stores(path, list(path.parent.glob("*.h5")) if path.stem == "stored" else [])
    sentences = [on_cpu.reader.prepare(graph.sentence, stores) for graph in tiny_graphs]
    for ours, cpus in zip(there.parse(sentences, stores), on_cpu.parse(sentences, stores), strict=True):
        assert shape(ours) == shape(cpus)
        assert ours.edge_confidences == pytest.approx(cpus.edge_confidences, abs=0.05, nan_ok=True)


def test_padding_and_buckets_leave_the_vectors_as_they_were(device, monkeypatch):
    archive = Archive.read(BUNDLED_MODEL)
    reader, encode = archive.manifest.reader(archive.tokenizer), gpu.GpuEncoder(archive, device)

    def vectors(sentences):
        encoded = encode(reader.read(sentences))
        return encoded["states"].numpy()[encoded["rows"]]

    sentences = [*SENTENCES[:7], LONGER_THAN_A_WINDOW]
    alone = np.concatenate([vectors([sentence]) for sentence in sentences])
    assert abs(vectors(sentences) - alone).max() < 0.02  # in one bucket, so mostly padding
    monkeypatch.setattr(gpu, "_ENCODER_POSITIONS", 50)
    assert abs(vectors(sentences) - alone).max() < 0.02


@pytest.mark.parametrize("seed", range(5))
def test_buckets_are_few_and_hold_each_position_once(seed):
    lengths = np.random.default_rng(seed).gamma(3, 9, 2000).astype(int).clip(3, 128)
    found = list(buckets.into_buckets(lengths, 128, 30_000))
    assert sorted(np.concatenate([each.positions[each.unpadded] for each in found])) == list(range(lengths.sum()))
    assert all(each.positions.shape[1] % 8 == 0 and each.positions.size <= 30_000 for each in found)
    assert len(found) <= 5 and sum(each.positions.size for each in found) < 1.7 * lengths.sum()


def test_the_mask_has_the_layout_that_the_cuda_kernel_reads():
    """The CPU's kernel reads only the lengths, so no other test here sees the bounds."""
    (bucket,) = buckets.into_buckets(np.array([3, 11]), 12, 100)
    assert bucket.mask.tolist() == [11, 3, 0, 12, 24, 0, 12, 24]


def test_half_precision_scores_as_well_as_the_cpu(model, gold):
    graphs = gold["fr-20k/dev"]
    sentences = [graph.sentence for graph in graphs]
    ours, cpus = (evaluate(each.parse(sentences), graphs).labeled.average.f1 for each in (model, Model(BUNDLED_MODEL)))
    assert ours == pytest.approx(cpus, abs=0.004)  # one sentence moves so small a set by about a tenth of a point


def test_the_ensembles_state_stays_on_the_device(device, paper_run, tiny_store, tiny_graphs):
    model, stores = Model(paper_run / "paper.tupa", device), Stores([tiny_store])
    sentences = [stores.locate(graph.sentence) for graph in tiny_graphs]
    steps = model.engine.policy(model.reader.read(sentences, stores), model.system.most_joins(sentences))
    assert list(map(shape, model.system.decode(sentences, steps))) == list(map(shape, tiny_graphs))
    for name, output in zip(("spans", "units"), steps._binding.get_outputs(), strict=True):
        assert (output.data_ptr(), output.device_name()) == (steps._resident[name].data_ptr(), device.kind)


def test_every_product_is_in_half_precision_with_sides_that_are_multiples_of_8(paper_run):
    bundled, paper = Archive.read(BUNDLED_MODEL), Archive.read(paper_run / "paper.tupa")
    classifiers = [rewrite.classifier(archive, "v1") for archive in (bundled, paper)]
    for serialised in (rewrite.encoder(bundled).graph, *(g for each in classifiers for g in (each.table, each.step))):
        graph = onnx.load_model_from_string(serialised).graph
        constants = {tensor.name: tensor for tensor in graph.initializer}
        products = [node for node in graph.node if "MatMul" in node.op_type and node.input[1] in constants]
        assert {node.op_type for node in products} == {"MatMul"}
        for weights in (constants[node.input[1]] for node in products):
            assert weights.data_type == onnx.TensorProto.FLOAT16 and not np.any(np.array(weights.dims) % 8)


@pytest.fixture
def largest_tensor(monkeypatch, tmp_path):
    """Gives the most numbers in any operator's result so far, as ONNX Runtime's profiler saw them."""
    sessions, start = [], onnxruntime.InferenceSession

    def profiled(graph, options, *arguments, **more):
        options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / str(len(sessions)))
        sessions.append(start(graph, options, *arguments, **more))
        return sessions[-1]

    def largest():
        events = (event for session in sessions for event in json.loads(Path(session.end_profiling()).read_text()))
        results = [
            shape
            for event in events
            if event["args"].get("activation_size", "0") != "0"  # the others only convert weights
            for result in event["args"]["output_type_shape"]
            for shape in result.values()
        ]
        return max(map(math.prod, results))

    monkeypatch.setattr(onnxruntime, "InferenceSession", profiled)
    return largest


@pytest.mark.parametrize("kind", ["long sentences", "single words", "ensemble"])
def test_no_tensor_reaches_the_limit_in_a_batch_of_any_size(
    kind, paper_run, tiny_store, tiny_graphs, largest_tensor, monkeypatch
):
    if kind == "ensemble":
        path, stores, limit = paper_run / "paper.tupa", Stores([tiny_store]), 40_000
        sentences = [stores.locate(graph.sentence) for graph in tiny_graphs] * 3
    else:
        path, stores, limit = RELEASED / "4/model.tupa", None, 20_000
        sentences = SENTENCES if kind == "long sentences" else [from_line("", "Go", None)] * 300
    monkeypatch.setattr(gpu, "TENSOR_LIMIT", limit)
    assert len(Model(path, Device()).parse(sentences, stores)) == len(sentences)
    assert limit / 4 < largest_tensor() < limit


def test_a_full_batch_of_the_papers_ensemble_is_within_the_limit():
    numbers_per_token = 18 * 5 * 512
    most_tokens = gpu.GpuEngine.table_budget // (2 * numbers_per_token)
    assert (most_tokens + MAX_SENTENCE_TOKENS) * numbers_per_token < gpu.TENSOR_LIMIT == 2**31


def test_running_out_of_memory_shrinks_the_batch(model, monkeypatch):
    sentences = SENTENCES
    policy, room = model.engine.policy, 100

    def cramped(windows, joins):
        if len(windows.token_positions) > room:
            raise RuntimeError("BFCArena: Failed to allocate memory for requested buffer of size 99")
        return policy(windows, joins)

    monkeypatch.setattr(model.engine, "policy", cramped)
    monkeypatch.setattr(model, "most_tokens", model.most_tokens)
    assert [graph.sentence for graph in model.parse(sentences)] == sentences
    assert room // 2 <= model.most_tokens <= room
    room = 5
    with pytest.raises(TupaError, match="too little free memory"):
        model.parse(sentences)


def test_batches_that_crowd_each_other_out_take_turns(model, monkeypatch):
    sentences = SENTENCES[:4]
    decode, card = model._decode, threading.Lock()

    def one_at_a_time(*arguments):
        if not card.acquire(blocking=False):
            raise RuntimeError("CUDA failure 2: out of memory")
        try:
            time.sleep(0.05)
            return decode(*arguments)
        finally:
            card.release()

    monkeypatch.setattr(model, "_decode", one_at_a_time)
    monkeypatch.setattr(model, "most_tokens", model.most_tokens)
    with ThreadPoolExecutor(4) as pool:
        assert list(map(len, pool.map(model.parse, [sentences] * 4))) == [4] * 4
    assert model.most_tokens == sum(len(sentence.tokens) for sentence in sentences) // 2


def test_a_run_resumes_only_on_the_device_that_began_it(cli, model, monkeypatch, tmp_path):
    monkeypatch.setattr(pipeline, "has_cuda_build", lambda: True)
    monkeypatch.setattr(pipeline, "_on_cuda", lambda *_: model)
    monkeypatch.setattr(pipeline, "_WORTH_A_GPU", 200)
    (tmp_path / "in.txt").write_bytes("\n".join(LINES).encode() + b"\n\xe9\nGo.\n")
    command = ["parse", "in.txt", "--from", "lines", "-o", "out.mrp", "--resume"]
    assert "line 31" in cli(*command).refusal()
    assert "have changed" in cli(*command, "--skip-bad", "--device", "cpu").refusal()
    parse, tail = model.parse, []
    monkeypatch.setattr(model, "parse", lambda sentences, stores: tail.extend(sentences) or parse(sentences, stores))
    assert cli(*command, "--skip-bad").status == 0
    assert len(tail) == 2


def test_auto_takes_the_device_only_for_a_large_input(model, monkeypatch):
    started = []
    monkeypatch.setattr(pipeline, "has_cuda_build", lambda: True)
    monkeypatch.setattr(pipeline, "_on_cuda", lambda *_: started.append(True) or model)
    monkeypatch.setattr(pipeline, "_WORTH_A_GPU", 200)
    parser = Parser(threads=3, batch_size=40)
    assert [graph.text for graph in parser.parse_many(LINES[:5])] == LINES[:5]
    with pytest.raises(TypeError):
        list(parser.parse_many([LINES[0], np.pi]))
    assert not started
    assert [graph.text for graph in parser.parse_many(LINES)] == LINES
    assert started == [True]


def test_auto_falls_back_but_cuda_never_does(cli, monkeypatch):
    monkeypatch.setattr(cuda, "has_cuda_build", lambda: False)
    monkeypatch.setattr(pipeline, "has_cuda_build", lambda: True)
    monkeypatch.setattr(pipeline, "_WORTH_A_GPU", 20)
    assert len(list(Parser().parse_many(LINES))) == len(LINES)
    assert "TUPA_FAST_CUDA=1" in cli("parse", "--device", "cuda").refusal()
    assert "cuda:N" in cli("parse", "--device", "gpu").refusal()

    monkeypatch.setattr(cuda, "has_cuda_build", lambda: True)
    assert "cannot run on cuda:99" in cli("parse", "--device", "cuda:99").refusal()
    monkeypatch.setattr(importlib.metadata, "distributions", lambda name: [name])
    assert "both installed" in cli("parse", "--device", "cuda").refusal()


def test_a_missing_library_is_named(cli, monkeypatch):
    monkeypatch.setattr(cuda, "has_cuda_build", lambda: True)
    monkeypatch.setattr(onnxruntime, "cuda_version", "13.0")
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("Failed to load libcublas.so.13: no such file"))
    assert "CUDA 13's libcublas.so.13 cannot be loaded" in cli("parse", "--device", "cuda:99").refusal()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "/src/core/cuda_call.cc:129 std::conditional_t<THRW, void, Status> ort::CudaCall(ERRTYPE, const char*) "
            "[with ERRTYPE = cudaError; bool THRW = true] CUDA failure 35: CUDA driver version is insufficient "
            "; GPU=-1 ; hostname=here ; file=/src/core/provider.cc ; line=282 ; expr=cudaSetDevice(id);",
            "CUDA failure 35: CUDA driver version is insufficient",
        ),
        ("info.cc:74 operator() Invalid device ID: 3,\nmust be below 1.", "Invalid device ID: 3, must be below 1."),
    ],
)
def test_an_errors_cause_comes_without_its_cpp(message, expected):
    assert cuda.cause(RuntimeError(message)) == expected
