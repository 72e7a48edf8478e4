import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

import pytest

from cervix_models.cli import main
from cervix_models.publishing.space import write_space
from cervix_models.ui.examples import load_gallery
from tests.mock_hub import serving
from tests.support import drawing, encoded

LAST = "/dataset/Case 11/C11Iod (1).jpg"
PATHS = [*(f"/dataset/Case {case}/C{case}Aceto (1).jpg" for case in (10, 11, 12, 16)), LAST]
PICTURE = encoded(drawing())


@pytest.fixture
def mirror():
    class Mirror(BaseHTTPRequestHandler):
        files, asked = dict.fromkeys(PATHS, PICTURE), []

        def do_GET(self):
            self.asked.append(path := unquote(self.path))
            self.send_response(200 if self.files.get(path) else 404)
            self.end_headers()
            self.wfile.write(self.files.get(path) or b"")

    with serving(Mirror) as Mirror.url:
        yield Mirror


def download(folder, mirror):
    return main(["examples", str(folder), "--mirror", mirror.url])


def test_fills_a_gallery_with_its_credit_and_keeps_what_is_there(tmp_path, mirror):
    (tmp_path / "CREDITS.txt").write_text("Our own photographs.")
    assert download(tmp_path, mirror) == download(tmp_path, mirror) == 0
    assert mirror.asked == PATHS
    gallery = load_gallery(tmp_path)
    assert len(gallery.examples) == 5 and gallery.credit.startswith("Our own photographs.")
    assert gallery.credit.count("CC BY 4.0") == 1 and "AnnoCerv" in gallery.credit


@pytest.mark.parametrize("answer", [None, b"<html>Sign in to the wifi</html>", PICTURE[:2000]])
def test_a_failed_download_leaves_no_bad_file_and_is_resumed(answer, tmp_path, mirror, capsys):
    mirror.files[LAST] = answer
    assert download(folder := tmp_path / "new", mirror) == 2
    assert "try again" in capsys.readouterr().err
    assert len(list(folder.iterdir())) == 5 and "CC BY" in load_gallery(folder).credit
    mirror.files[LAST] = PICTURE
    assert download(folder, mirror) == 0
    assert mirror.asked == [*PATHS, LAST]


def test_a_space_shows_the_examples_if_they_can_be_fetched(tmp_path, mirror, monkeypatch, capsys):
    monkeypatch.setenv("CERVIX_EXAMPLES_MIRROR", mirror.url)
    write_space(space := tmp_path / "with", "clinic")
    script = (
        "import cervix_models as package; package.Screener.from_pretrained = lambda: 'unused'; import app;"
        "print(package.__file__, app.demo.config)"
    )
    shown = subprocess.check_output([sys.executable, "-E", "-X", "utf8", "-c", script], cwd=space, encoding="utf-8")
    assert all(part in shown for part in [str(space), "C11Iod (1).jpg", "CC BY 4.0", "Femme suivante"])

    mirror.files.clear()
    write_space(space := tmp_path / "without", "clinic")
    assert "lacks example photographs" in capsys.readouterr().err
    assert (space / "app.py").exists() and not (space / "examples").exists()
