"""Brings the .po files in step with the source: python -m tools.catalogues [DOMAIN ...]"""

import io
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from babel.messages import Catalog, Message
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

import cervix_models
from cervix_models.base.languages import LANGUAGES, MAIN, SOURCE, catalogue_file

PACKAGE = Path(cervix_models.__file__).parent
DOMAINS = (MAIN, "clinic")
TRANSLATED = [language for language in LANGUAGES if language != SOURCE]

Key = str | tuple[str, ...]  # a message, or its singular and plural

_EXTRACTORS = {".py": "python", ".html": "jinja2.ext:babel_extract"}
_KEYWORDS = {"_": (1,), "N_": (1,), "ngettext": (1, 2)}
# Babel's own rules add a form for millions.
_PLURAL_FORMS = {"fr": "nplurals=2; plural=(n > 1);", "id": "nplurals=1; plural=0;"}
_HEADER = """\
# Model-made translations, not yet checked by a clinician. docs/languages.md says how to correct them.
msgid ""
msgstr ""
"Language: {language}\\n"
"Content-Type: text/plain; charset=utf-8\\n"
"Plural-Forms: {plural_forms}\\n"

"""


@cache
def marked(domain: str) -> frozenset[Key]:
    """Every message that the domain's source marks for translation."""
    return frozenset(
        message
        for path in _sources(domain)
        for _, message, *_ in extract_from_file(_EXTRACTORS[path.suffix], path, _KEYWORDS, options={"silent": "false"})
    )


def read(domain: str, language: str) -> dict[Key, Message]:
    with catalogue_file(domain, language).open("rb") as source:
        return {_key(message): message for message in read_po(source, abort_invalid=True) if message.id}


def write(domain: str, language: str, known: dict[Key, Message]) -> None:
    """Sorted, and without dates or line numbers, so that a diff shows only the words that changed."""
    catalog, plural_forms = Catalog(language), _PLURAL_FORMS.get(language, "nplurals=2; plural=(n != 1);")
    catalog.mime_headers = [("Plural-Forms", plural_forms)]
    for key in sorted(marked(domain), key=lambda key: key if isinstance(key, str) else key[0]):
        catalog[key] = known.get(key, Message(key))
        catalog[key].flags.discard("python-format")  # Babel takes "75% of" for a placeholder
    body = io.BytesIO()
    write_po(body, catalog, width=0, no_location=True, omit_header=True)
    header = _HEADER.format(language=language, plural_forms=plural_forms)
    catalogue_file(domain, language).write_bytes((header.encode() + body.getvalue()).rstrip() + b"\n")


def _key(message: Message) -> Key:
    return message.id if isinstance(message.id, str) else tuple(message.id)


def _sources(domain: str) -> Iterator[Path]:
    for path in PACKAGE.rglob("*"):
        owner = "clinic" if path.is_relative_to(PACKAGE / "clinic") else MAIN
        if owner == domain and path.suffix in _EXTRACTORS and b"_(" in path.read_bytes().replace(b"ngettext(", b"_("):
            yield path


if __name__ == "__main__":
    for domain in sys.argv[1:] or DOMAINS:
        for language in TRANSLATED:
            write(domain, language, read(domain, language))
