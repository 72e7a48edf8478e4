"""One form for the many ways of typing a word."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from itertools import product

_SMALL_WORDS = {"of", "the", "for", "de", "du", "des", "d", "la", "le", "l", "del", "el", "do", "da"}
_ROMAN = {"i": "1", "ii": "2", "iii": "3"}


def unaccented(text: str) -> str:
    """In lower case. Only European accents go: in other scripts such marks are vowels."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())


@lru_cache(maxsize=1024)
def squash(text: str) -> str:
    """The text without case, accents, spaces, punctuation, small words or plurals, but with its signs."""
    text = re.sub("[\u2010-\u2015\u2212]", "-", unaccented(text))
    words = re.split(r"[\s_.:#*()/?°'\u2019]|(?<=\w)-(?=\w)|(?<=cin|nic|nis)(?=i+\b)", text)
    # Numerals word by word, or CIN I/II would become CIN III.
    kept = [_ROMAN.get(word, word) for word in words if word not in _SMALL_WORDS]
    return "".join(word.removesuffix("s") if len(word) > 3 else word for word in kept)


def spellings(synonyms: Mapping[str, str]) -> dict[str, str]:
    """From each squashed synonym to its name. Spaces part the synonyms, and underscores the words of one."""
    names = {word: name for name, words in synonyms.items() for word in [name, *words.split()]}
    return {squash(form): name for word, name in names.items() for form in (word, word.replace("_", ""))}


def paired(words: str, others: str) -> str:
    """Each word alone, and before and after each of the others."""
    return " ".join([words, *(f"{a}_{b} {b}_{a}" for a, b in product(words.split(), others.split()))])
