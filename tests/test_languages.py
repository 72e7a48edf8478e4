from concurrent.futures import ThreadPoolExecutor
from string import Formatter

import pytest

from cervix_models import CervixError
from cervix_models.base import languages
from cervix_models.base.languages import Catalogue, current_language, preferred_language, speaking
from tools import catalogues


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def forms(text):
    return [text] if isinstance(text, str) else list(text)


@pytest.mark.parametrize("language", catalogues.TRANSLATED)
@pytest.mark.parametrize("domain", catalogues.DOMAINS)
def test_no_translation_is_missing_or_stale(domain, language):
    known = catalogues.read(domain, language)
    assert set(known) == catalogues.marked(domain), "Run: python -m tools.catalogues"
    assert [key for key, message in known.items() if message.fuzzy or not all(forms(message.string))] == []
    for key, message in known.items():
        assert placeholders(forms(message.string)[-1]) == placeholders(forms(key)[-1]), key
        assert placeholders(forms(message.string)[0]) <= placeholders(forms(key)[-1]), key


@pytest.mark.parametrize(
    ("chosen", "browser", "expected"),
    [
        (None, "pt-BR,pt;q=0.9,en;q=0.8", "pt"),
        (None, "sw, FR;q=0.8, en;q=0.5", "fr"),
        ("id", "fr", "id"),
        ("../etc", "es-419", "es"),
        (None, "sw,*", "en"),
        (None, None, "en"),
    ],
)
def test_a_choice_comes_before_the_browser(chosen, browser, expected):
    assert preferred_language(chosen, browser) == expected


def test_a_language_holds_for_one_thread_and_an_unknown_one_is_refused():
    with speaking("fr_FR"), ThreadPoolExecutor(1) as other:
        assert (current_language(), other.submit(current_language).result()) == ("fr", "en")
    assert current_language() == "en"
    with pytest.raises(CervixError, match="Choose one of en, fr"), speaking("de"):
        pass


def test_a_domain_fills_placeholders_counts_and_falls_back_on_the_main_one(tmp_path, monkeypatch):
    header = 'msgid ""\nmsgstr "Plural-Forms: nplurals=2; plural=(n > 1);\\n"\n\n'
    (tmp_path / "main").write_text(header + 'msgid "Over 75% of {part}"\nmsgstr "Plus de 75 % du {part}"\n')
    plural = 'msgid "{count} day"\nmsgid_plural "{count} days"\nmsgstr[0] "{count} jour"\nmsgstr[1] "{count} jours"\n'
    (tmp_path / "clinic").write_text(header + plural)
    monkeypatch.setattr(languages, "catalogue_file", lambda domain, language: tmp_path / domain)
    monkeypatch.setattr(languages, "_load", languages._load.__wrapped__)
    translate = Catalogue("clinic")
    with speaking("fr"):
        assert translate("Over 75% of {part}", part="{col}") == "Plus de 75 % du {col}"
        assert [translate.plural("{count} day", "{count} days", days) for days in (0, 2)] == ["0 jour", "2 jours"]
        assert (translate(""), translate("{unknown}")) == ("", "{unknown}")
