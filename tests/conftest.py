import os
import tarfile
from typing import NamedTuple

import pytest
from support import SHARED

from tupa_fast import Parser, read_graphs
from tupa_fast.cli import main

pytest_plugins = ["tiny"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("TUPA_FAST_NO_SKIPS"):
        report.outcome = "failed"
    return report


def unpacked(source, folder):
    archives = sorted((SHARED / source).glob("*.tar.xz"))
    if not archives:
        pytest.skip(f"the gold corpora are not in ../shared/{source}")
    for path in archives:
        with tarfile.open(path) as archive:
            archive.extractall(folder)
    return folder


def by_split(corpora):
    return {f"{split.parent.name}/{split.name}": list(read_graphs(split)) for split in sorted(corpora.glob("??-*/*"))}


@pytest.fixture(scope="session")
def corpora(tmp_path_factory):
    return unpacked("corpora", tmp_path_factory.mktemp("corpora"))


@pytest.fixture(scope="session")
def gold(corpora):
    """Graphs by corpus and split, such as gold["en-wiki/dev"]."""
    return by_split(corpora)


@pytest.fixture(scope="session")
def gold_v2(tmp_path_factory):
    return by_split(unpacked("corpora/v2", tmp_path_factory.mktemp("corpora-v2")))


@pytest.fixture(scope="session")
def parser():
    return Parser()


@pytest.fixture(scope="session")
def guessed(gold, parser):
    """The bundled model's parses of the four test sets."""
    tests = {name: graphs for name, graphs in gold.items() if name.endswith("/test")}
    return {name: list(parser.parse_many(graph.sentence for graph in graphs)) for name, graphs in tests.items()}


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def refusal(self):
        """The message of a command that failed in the proper way."""
        assert self.status != 0
        assert self.err.count("\n") == 1
        return self.err


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capfd.readouterr()
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def fuzz_rounds():
    return int(os.environ.get("TUPA_FAST_FUZZ_ROUNDS", 400))
