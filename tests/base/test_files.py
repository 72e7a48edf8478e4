import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from cervix_models.base import permissions
from cervix_models.base.files import atomic_write


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
@pytest.mark.parametrize(("before", "private", "after"), [(0o644, True, 0o600), (0o640, False, 0o640)])
def test_replacing_a_file_never_widens_its_permissions(tmp_path, before, private, after):
    (target := tmp_path / "a.txt").touch()
    target.chmod(before)
    with atomic_write(target, private) as partial:
        partial.write_text("new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", after)


def test_on_windows_only_the_user_is_granted_access_and_before_anything_is_written(tmp_path, monkeypatch):
    granted = []

    def run(command, **options):
        if command[0].name == "icacls.exe":
            granted.append(command[2:])
        return SimpleNamespace(stdout=b'"clinic\\n\x82e, a","S-1-5-21-7"\r\n')

    monkeypatch.setattr(permissions, "platform", SimpleNamespace(system=lambda: "Windows"))
    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.setenv("SYSTEMROOT", "Windows")
    with atomic_write(tmp_path / "a.pdf", private=True) as partial:
        assert granted == [["/inheritance:r", "/grant:r", "*S-1-5-21-7:(OI)(CI)F"]]
        partial.touch()
    assert granted[1] == ["/inheritance:r", "/grant:r", "*S-1-5-21-7:F"]


def test_a_disk_without_permissions_still_takes_the_file(tmp_path, monkeypatch, caplog):
    def refuse(*arguments):
        raise PermissionError

    monkeypatch.setattr(Path, "chmod", refuse)
    with atomic_write(tmp_path / "a.txt", private=True) as partial:
        partial.write_text("kept")
    assert (tmp_path / "a.txt").read_text() == "kept"
    assert "no permissions" in caplog.text
