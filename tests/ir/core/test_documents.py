"""What all stored documents have in common, and how their files are replaced."""

import os

import pytest

from srdatalog.ir.core import FormatError, Related, VerificationError, VerificationReport
from srdatalog.ir.core._base import replacing


def test_a_changed_copy_is_the_document_that_the_constructor_makes():
    found = (VerificationError(message="twice", related=(Related(message="first"),)),)
    full, empty = VerificationReport(diagnostics=found), VerificationReport()
    assert (full.format_version, full.ok) == (2, False)
    assert empty.model_copy(update={"diagnostics": found}).to_json() == full.to_json()
    assert full.model_copy(update={"diagnostics": ()}).to_json() == empty.to_json()


@pytest.fixture
def file(tmp_path):
    earlier = os.umask(0o022)
    (path := tmp_path / "file").write_text("old")
    yield path
    os.umask(earlier)


def mode(path):
    return path.stat().st_mode & 0o777


@pytest.mark.parametrize("kept", [0o600, 0o640, 0o755])
def test_a_draft_is_private_until_it_takes_the_permissions_of_its_file(file, kept):
    file.chmod(kept)
    os.utime(file, (0, 0))
    with replacing(file) as draft:
        assert mode(draft) == 0o600
        draft.write_text("new")
    assert (file.read_text(), mode(file)) == ("new", kept)
    assert file.stat().st_mtime > 0


def test_a_new_file_follows_the_umask(file):
    with replacing(new := file.with_name("new")):
        pass
    assert mode(new) == 0o644


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to any group")
@pytest.mark.parametrize("may_chown", [True, False])
def test_no_other_group_gains_a_file(file, monkeypatch, may_chown):
    os.chown(file, 1, 1)
    file.chmod(0o640)
    if not may_chown:
        monkeypatch.setattr(os, "chown", lambda *_: None)
    VerificationReport().save(file)
    assert (file.stat().st_gid == 1, mode(file)) == ((True, 0o640) if may_chown else (False, 0o600))


def test_a_read_only_file_is_not_replaced(file, monkeypatch):
    file.chmod(0o444)
    monkeypatch.setattr(os, "access", lambda *_: False)  # As for any user but root.
    with pytest.raises(FormatError, match="cannot be written: Permission denied"):
        VerificationReport().save(file)
    assert file.read_text() == "old"
