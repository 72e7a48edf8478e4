"""A report replaces an earlier report, and no other file."""

import re
from pathlib import Path

from cervix_models.base.errors import CervixError
from cervix_models.base.languages import LANGUAGES, _, speaking
from cervix_models.report.table import COLUMNS
from cervix_models.report.types import NOTICE

_LARGEST = 20_000_000  # bytes; no report comes near it
_HEADERS = (COLUMNS, COLUMNS[: COLUMNS.index("notice") + 1])  # the second is 0.1.0's
# Whole files, so that a table with rows or columns added, or a list of many reports, does not count.
_OURS = (
    rb"",
    rb"%PDF-.*/Creator ?\(cervix-models .*",
    rb"(?i:<!doctype html>).*cervix-models \d.*",
    rb'\{"file": [^\n]*"next_step": [^\n]*"notice": [^\n]*\}\n',
    rb'\{"resourceType": [^\n]*"name": "cervix-models"[^\n]*\}\n',
    *(rb"\xef\xbb\xbf%s\r\n[^\r]*\r\n" % ",".join(header).encode() for header in _HEADERS),
)


def require_replaceable(target: Path) -> None:
    if target.exists() and not (
        target.is_file() and target.stat().st_size < _LARGEST and _is_ours(target.read_bytes())
    ):
        raise CervixError(
            f"{target} is not a report that this program wrote, so it stays as it is. Choose another name."
        )


def _is_ours(content: bytes) -> bool:
    if any(re.fullmatch(pattern, content, re.DOTALL) for pattern in _OURS):
        return True
    words = " ".join(content.decode(errors="replace").split())
    return any(words.endswith(notice) and words.count(notice) == 1 for notice in map(_notice, LANGUAGES))


def _notice(language: str) -> str:
    with speaking(language):
        return " ".join(_(NOTICE).split())
