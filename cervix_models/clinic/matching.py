"""Finding a woman again, however her name is spelt and her phone number written."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import phonenumbers
from anyascii import anyascii
from rapidfuzz import fuzz
from rapidfuzz.distance import OSA
from sqlalchemy import select

from cervix_models.clinic.store import Work
from cervix_models.clinic.tables import Patient

PHONE = re.compile(r"\+?\(?\d(?:[ ().-]{0,2}\d){6,14}")
ENDING = 7  # digits that two ways of writing one phone number share
CLOSE = 0.7  # the least likeness of a misspelt word
SAME_NAME = 0.8
AGE_SLACK = 5  # years: many women estimate their age


@dataclass(frozen=True)
class Entry:
    """What she can be found by. A merged record leads to the one that was kept."""

    number: int
    leads_to: int
    name: list[str]
    contact: str
    birth_year: int


def search(work: Work, query: str) -> list[int]:
    """Patient numbers, best match first, then the newest. Every word must match something."""
    phones = PHONE.findall(anyascii(query))
    words = _words(PHONE.sub(" ", anyascii(query)))
    if not (phones or words):
        return []
    scored = []
    for entry in _entries(work):
        scores = [float(_has_phone(entry, phone)) for phone in phones] + [_word_score(entry, word) for word in words]
        if all(scores):
            scored.append((sum(scores), entry))
    return _ranked(scored)


def likely(work: Work, name: str, contact: str, birth_year: int) -> list[int]:
    """The records that may be this woman's: her phone, her very name, or a like name and a like age."""
    words, phones = _words(name), PHONE.findall(anyascii(contact))
    scored = []
    for entry in _entries(work):
        fewer, more = sorted((words, entry.name), key=len)
        likeness = sum(_likeness(word, more) for word in fewer) / max(len(fewer), 1)
        same_phone = any(_has_phone(entry, phone) for phone in phones)
        like_age = abs(entry.birth_year - birth_year) <= AGE_SLACK
        if same_phone or sorted(words) == sorted(entry.name) or (likeness >= SAME_NAME and like_age):
            scored.append((likeness + same_phone + like_age / 2, entry))
    return _ranked(scored)


def _entries(work: Work) -> list[Entry]:
    columns = select(Patient.id, Patient.merged_into_id, Patient.name, Patient.contact, Patient.birth_year)
    rows = work.session.execute(columns).all()
    merged = {number: kept for number, kept, *_ in rows if kept}

    def leads_to(number: int) -> int:
        return leads_to(merged[number]) if number in merged else number

    return [
        Entry(number, leads_to(number), _words(name), anyascii(contact).casefold(), year)
        for number, _, name, contact, year in rows
    ]


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", anyascii(text).casefold().replace("'", ""))


def _word_score(entry: Entry, word: str) -> float:
    if word.isdecimal() and word.lstrip("0") == str(entry.number):
        return 2
    if word.isdecimal():
        in_phone = len(word) >= 4 and word in phonenumbers.normalize_digits_only(entry.contact)
        return float(word in entry.name) or 0.5 * (in_phone or word in _words(entry.contact))
    begun = any(part.startswith(word) for part in entry.name)
    # Within the whole name too: some scripts put no space between its parts.
    within = len(word) >= 3 and word in "".join(entry.name)
    return max(_likeness(word, entry.name), 0.9 * begun, 0.75 * within, 0.5 * (word in entry.contact))


def _likeness(word: str, name: list[str]) -> float:
    # The first forgives swapped letters, the second missing ones.
    scores = (max(OSA.normalized_similarity(word, part), fuzz.ratio(word, part) / 100) for part in name)
    return best if (best := max(scores, default=0)) >= CLOSE else 0


def _has_phone(entry: Entry, phone: str) -> bool:
    # Parsing is slow, so it is left for the few that end alike.
    if re.sub(r"\D", "", phone)[-ENDING:] not in (digits := re.sub(r"\D", "", entry.contact)):
        return False
    national = _national(phone)
    return national in digits or any(national.endswith(_national(hers)) for hers in PHONE.findall(entry.contact))


def _national(phone: str) -> str:
    """The digits without the country's code or the leading zero."""
    try:
        return str(phonenumbers.parse(phone).national_number)
    except phonenumbers.NumberParseException:  # written the local way
        return phonenumbers.normalize_digits_only(phone).lstrip("0")


def _ranked(scored: Iterable[tuple[float, Entry]]) -> list[int]:
    order = sorted(scored, key=lambda pair: (pair[0], pair[1].number), reverse=True)
    return list(dict.fromkeys(entry.leads_to for _, entry in order))
