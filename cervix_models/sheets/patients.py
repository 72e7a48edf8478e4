"""Which rows are one woman's. A cell that could join two women, or part one, stops the reading."""

import re
import unicodedata
from typing import Any

from cervix_models.sheets.cells import Table
from cervix_models.sheets.columns import NO, YES
from cervix_models.sheets.spelling import squash, unaccented

_STAND_INS = (
    "ditto idem id same same_as_above as_above sda sama unknown none missing not_known anonymous inconnu inconnue "
    "anonyme desconocido desconocida desconhecido desconhecida anonima tidak_diketahui"
)
_NOT_A_CODE = {
    r"\d([.,]\d+)?e\+\d+": "A spreadsheet has rounded this long number, so women may share it. Enter the codes as text",
    r"\d{4}-\d\d-\d\d 00:00:00": "A spreadsheet has turned the code into a date. Enter the codes as text",
    r"#+|#[a-z/0]+[!?]|#¡.+!": "It is a formula's error. Write her code",
    rf"[\W_]+|{'|'.join(_STAND_INS.split()).replace('_', ' ')}|same\.|idem\.|id\.|do\.": (
        "A ditto mark or stand-in would make one woman of every row that has it. Write her code"
    ),
}
_ANSWERS = set(f"{YES} {NO} case control cas temoin caso controle kasus kontrol".split())


def patient_code(text: str) -> str:
    for pattern, advice in _NOT_A_CODE.items():
        if re.fullmatch(pattern, unaccented(text)):
            raise ValueError(advice)
    return text


def unite_patients(table: Table, rows: dict[int, dict[str, Any]], column: int) -> None:
    """Give each patient one spelling."""
    named = {number: row for number, row in rows.items() if "patient" in row}
    _refuse_answers(table, {number: row["patient"] for number, row in named.items()}, column)
    first_rows: dict[tuple[str, ...], int] = {}
    for number, row in named.items():
        first = first_rows.setdefault(_likeness(row["patient"]), number)
        if _identity(row["patient"]) != _identity(earlier := named[first]["patient"]):
            problem = (
                f"{row['patient']!r} here and {earlier!r} in row {first} may be one woman or two. "
                "Write one code the same way in both cells, or make the two clearly different."
            )
            raise table.error(number, column, problem)
        row["patient"] = earlier


def refuse_leaks(table: Table, rows: dict[int, dict[str, Any]], column: int) -> None:
    first_rows: dict[str, int] = {}
    for number, row in rows.items():
        if "patient" in row and "split" in row:
            first = first_rows.setdefault(row["patient"], number)
            if rows[first]["split"] != row["split"]:
                problem = (
                    f"patient {row['patient']} is in {row['split']} here, but in {rows[first]['split']} in row "
                    f"{first}. Put all of a patient's photographs in one split."
                )
                raise table.error(number, column, problem)


def _refuse_answers(table: Table, codes: dict[int, str], column: int) -> None:
    """A column called Case may say whether she is one."""
    values = set(map(squash, set(codes.values())))
    coded = squash(table.header[column]) == "case" and values == {"0", "1"}
    if coded or (values and values <= _ANSWERS):
        number, text = next(iter(codes.items()))
        problem = (
            f"{text!r} is an answer, not a woman's code, so different women would become one. "
            "Rename this column, and put the heading patient above the women's codes."
        )
        raise table.error(number, column, problem)


def _identity(code: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", code).casefold().split())


def _likeness(code: str) -> tuple[str, ...]:
    """The same for 7, 007 and 7.0, for P-7 and P7, and for a name with and without its accents."""
    plain = re.sub(r"^(\d+)[.,]0+$", r"\1", unaccented(code))
    pieces = re.findall(r"\d+|[^\d\s'._/#-]+", plain)
    return tuple(piece.lstrip("0") for piece in pieces)
