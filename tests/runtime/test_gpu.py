"""The GPU's engine. Each test of it runs on the CPU provider, and under `pytest -m cuda` on a card."""

import importlib.metadata
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from support import shape

from tupa_fast import Parser, TupaError, evaluate
from tupa_fast.inputs.store import Stores
from tupa_fast.parsing import pipeline
from tupa_fast.runtime import gpu, rewrite
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.model import BUNDLED_MODEL, Model
from tupa_fast.runtime.session import Device
from tupa_fast.text.segment import from_line

LINES = [f"Kim saw {'very ' * (number % 7)}old ships and waved {number} times." for number in range(30)]


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    if request.param == "cuda":
        gpu.start_cuda()
    return Device(request.param)


@pytest.fixture(scope="module")
def model(device):
    return Model(BUNDLED_MODEL, device)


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
    assert sorted(steps._observed) == ["flags", "joins", "nodes", "slots", "valid"]
    for name, output in zip(("spans", "units"), list(steps._binding.get_outputs())[1:], strict=True):
        assert (output.data_ptr(), output.device_name()) == (steps._resident[name].data_ptr(), device.kind)


def test_no_8_bit_product_or_float32_weight_is_left(paper_run):
    bundled, paper = Archive.read(BUNDLED_MODEL), Archive.read(paper_run / "paper.tupa")
    for serialised in (
        rewrite.encoder(bundled),
        *(part(each, "v1") for part in (rewrite.table, rewrite.step) for each in (bundled, paper)),
    ):
        graph = onnx.load_model_from_string(serialised).graph
        assert not any("Integer" in node.op_type or "Quantize" in node.op_type for node in graph.node)
        assert all(tensor.data_type != onnx.TensorProto.FLOAT for tensor in graph.initializer)


def test_running_out_of_memory_shrinks_the_batch(model, monkeypatch):
    sentences = [from_line(str(number), line, None) for number, line in enumerate(LINES)]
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
    sentences = [from_line(str(number), line, None) for number, line in enumerate(LINES[:4])]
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


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_auto_falls_back_but_cuda_never_does(cli, monkeypatch):
    monkeypatch.setattr(gpu, "has_cuda_build", lambda: False)
    monkeypatch.setattr(pipeline, "has_cuda_build", lambda: True)
    monkeypatch.setattr(pipeline, "_WORTH_A_GPU", 20)
    assert len(list(Parser().parse_many(LINES))) == len(LINES)
    assert "TUPA_FAST_CUDA=1" in cli("parse", "--device", "cuda").refusal()
    assert "cuda:N" in cli("parse", "--device", "gpu").refusal()

    monkeypatch.setattr(gpu, "has_cuda_build", lambda: True)
    assert "cannot run on cuda:99" in cli("parse", "--device", "cuda:99").refusal()
    monkeypatch.setattr(importlib.metadata, "distributions", lambda name: [name])
    assert "both installed" in cli("parse", "--device", "cuda").refusal()
