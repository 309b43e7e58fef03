import contextlib
import errno
import os
import resource

import pytest

from tupa_fast.base.files import create_file


@pytest.fixture(params=["with links", "without links"], autouse=True)
def disk(request, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EOPNOTSUPP, "no links here")

    if request.param == "without links":
        monkeypatch.setattr(os, "link", refuse)


@contextlib.contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_file_is_created_once_and_never_overwritten(tmp_path):
    assert create_file(tmp_path, "a.xml", b"first")
    assert not create_file(tmp_path, "a.xml", b"second")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a.xml": b"first"}


def test_a_new_file_has_the_usual_permissions(tmp_path):
    create_file(tmp_path, "a.xml", b"")
    (tmp_path / "b.xml").write_bytes(b"")
    assert (tmp_path / "a.xml").stat().st_mode == (tmp_path / "b.xml").stat().st_mode


def test_a_file_that_does_not_fit_is_named_and_leaves_nothing(tmp_path):
    with pytest.raises(OSError, match=r"too large.*/a\.xml"), room_for(100):
        create_file(tmp_path, "a.xml", bytes(101))
    assert list(tmp_path.iterdir()) == []
