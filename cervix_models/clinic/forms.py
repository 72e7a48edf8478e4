"""Checks on what a form sent. Each names the field and says what is needed."""

import unicodedata
from collections.abc import Collection, Mapping
from typing import Any

from cervix_models.base.errors import CervixError
from cervix_models.preprocessing import Box

Fields = Mapping[str, Any]
LONGEST_TEXT = 200
LONGEST_NOTE = 1000


def choice(fields: Fields, name: str, options: Collection[str], label: str) -> str:
    value = fields.get(name)
    if not isinstance(value, str) or value not in options:
        raise CervixError(f"Choose one of the answers offered for {label}.")
    return value


def text(fields: Fields, name: str, *, required: bool = True, longest: int = LONGEST_TEXT) -> str:
    typed = fields.get(name, "")
    value = " ".join(unicodedata.normalize("NFC", typed).split()) if isinstance(typed, str) else ""
    if required and not value:
        raise CervixError(f"Fill in the {name}.")
    if len(value) > longest or any(unicodedata.category(letter) == "Cc" for letter in value):
        raise CervixError(f"The {name} must be plain text of at most {longest} characters.")
    return value


def note(fields: Fields) -> str:
    return text(fields, "note", required=False, longest=LONGEST_NOTE)


def whole_number(fields: Fields, name: str, allowed: range) -> int:
    value = text(fields, name)
    if not value.isdecimal() or int(value) not in allowed:
        raise CervixError(f"The {name} must be a whole number from {allowed[0]} to {allowed[-1]}.")
    return int(value)


def ticked(fields: Fields, name: str, options: Collection[str]) -> list[str]:
    return [option for option in options if fields.get(f"{name}.{option}") == "yes"]


def box(fields: Fields) -> Box | None:
    """The corrected crop, if there is one. `Screener` checks its range."""
    value = text(fields, "box", required=False)
    if not value:
        return None
    try:
        x0, y0, x1, y1 = map(float, value.split(","))
    except ValueError as error:
        raise CervixError("The crop could not be read. Move its corners and try again.") from error
    return x0, y0, x1, y1
