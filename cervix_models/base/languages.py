"""The languages that people read, and the gettext catalogues that hold them. English is the source."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path

from cervix_models.base.errors import CervixError

SOURCE = "en"
LANGUAGES = {"en": "English", "fr": "Français", "es": "Español", "pt": "Português", "id": "Bahasa Indonesia"}
MAIN = "main"

_current = ContextVar("language", default=SOURCE)


def current_language() -> str:
    return _current.get()


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Translate into `language` in this thread or task only."""
    token = _current.set(checked_language(language))
    try:
        yield
    finally:
        _current.reset(token)


def checked_language(language: str) -> str:
    """The code of a language such as `fr` or `pt-BR`."""
    if (code := _primary(language)) not in LANGUAGES:
        raise CervixError(f"There is no translation into {language!r}. Choose one of {', '.join(LANGUAGES)}.")
    return code


def preferred_language(chosen: str | None, accept_language: str | None) -> str:
    """The visitor's own choice, or else the first of the browser's languages that we have."""
    wanted = [chosen or "", *(accept_language or "").split(",")]
    return next((code for code in map(_primary, wanted) if code in LANGUAGES), SOURCE)


def catalogue_file(domain: str, language: str) -> Path:
    return Path(__file__).parents[1] / "translations" / language / f"{domain}.po"


class Catalogue:
    """Translates one domain's text, and fills in its `{placeholders}`. The result is plain text, never HTML."""

    def __init__(self, domain: str) -> None:
        self.domain = domain

    def __call__(self, message: str, /, **values: object) -> str:
        # gettext answers an empty message with the catalogue's header.
        text = message and _load(self.domain, current_language()).gettext(message)
        return text.format(**values) if values else text

    def plural(self, one: str, many: str, count: int, /, **values: object) -> str:
        return _load(self.domain, current_language()).ngettext(one, many, count).format(count=count, **values)


_ = Catalogue(MAIN)
ngettext = _.plural


def N_(message: str) -> str:
    """Marks a constant for the catalogue. Translate it where it is shown."""
    return message


def _primary(tag: str) -> str:
    return str(tag).split(";")[0].strip().replace("_", "-").split("-")[0].lower()


@cache
def _load(domain: str, language: str) -> NullTranslations:
    """Compiled on first use, so a corrected .po file needs no build step. English never waits for Babel."""
    if language == SOURCE:
        return NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = io.BytesIO()
    with catalogue_file(domain, language).open("rb") as source:
        write_mo(compiled, read_po(source))
    translations = GNUTranslations(io.BytesIO(compiled.getvalue()))
    if domain != MAIN:
        translations.add_fallback(_load(MAIN, language))
    return translations
