import os
import subprocess
import sys

import pytest

from srdatalog.datalog import cache


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "new"))
    return tmp_path / "new" / "srdatalog"


@pytest.fixture
def put(tmp_path, folder):
    def call(name):
        (tmp_path / name).write_bytes(name.encode() * 1000)
        cache.Cache().put(tmp_path / name)

    return call


def test_what_was_used_longest_ago_makes_room(put, folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 3500)
    for age, name in enumerate("abc"):
        put(name)
        for path in folder.glob(f"{name}*"):
            os.utime(path, (age, age))
    assert cache.Cache().get("a").read_bytes() == b"a" * 1000
    put("d")
    assert [name for name in "abcd" if cache.Cache().get(name)] == ["a", "c", "d"]
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 3500


def test_a_changed_file_counts_as_missing(put, folder):
    put("a")
    (folder / "a").write_bytes(b"a" * 999 + b"\0")
    assert cache.Cache().get("a") is None


def test_a_file_that_cannot_be_kept_is_done_without(put, folder):
    (folder / "a").mkdir(parents=True)
    put("a")
    assert cache.Cache().get("a") is None


def test_a_folder_that_others_can_read_is_made_private(put, folder):
    folder.mkdir(parents=True)
    folder.chmod(0o755)
    put("a")
    assert (folder.stat().st_mode & 0o777, cache.Cache().get("a")) == (0o700, folder / "a")


@pytest.mark.parametrize(("mode", "is_ours"), [(0o777, True), (0o770, True), (0o700, False)])
def test_a_folder_that_others_can_write_is_not_used(put, folder, monkeypatch, mode, is_ours):
    put("a")
    folder.chmod(mode)
    monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + (not is_ours))
    put("b")
    assert (cache.Cache().get("a"), list(folder.glob("b*"))) == (None, [])


@pytest.mark.slow
def test_the_parser_makes_the_folder_and_mends_its_tables(folder):
    script = "from srdatalog import datalog; print(datalog.check('.decl a() a().'))"
    for _ in range(2):
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        assert (done.stdout, done.stderr) == ("ok\n", "")
        assert (folder / "grammar.tables").stat().st_size > 1000
        os.truncate(folder / "grammar.tables", 1000)
