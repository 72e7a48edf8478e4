import sys

import pytest

from cervix_models import CervixError
from cervix_models.report.formats import FORMATS
from tests.support import drawing, scripted_screener


@pytest.fixture(scope="module")
def report():
    return scripted_screener()(drawing(), acetic=True, language="fr")


@pytest.mark.parametrize("ending", FORMATS)
def test_a_report_replaces_a_report_and_nothing_else(report, tmp_path, ending):
    target = tmp_path / f"labels{ending}"
    target.touch()
    report.save(target)
    scripted_screener()(b"").save(target)
    report.save(target)
    if sys.platform != "win32":
        assert target.stat().st_mode & 0o077 == 0
    for theirs in (b"file,via\r\na.jpg,negative\r\n", b"%PDF-1.7 her biopsy", b'{"file": "a.jpg"}\n'):
        target.write_bytes(theirs)
        with pytest.raises(CervixError, match="Choose another name"):
            report.save(target)
        assert target.read_bytes() == theirs


@pytest.mark.parametrize("ending", [".csv", ".json", ".txt"])
def test_a_collection_of_reports_is_not_replaced(report, tmp_path, ending):
    (target := tmp_path / f"all{ending}").write_bytes(FORMATS[ending](report) * 2)
    with pytest.raises(CervixError):
        report.save(target)
