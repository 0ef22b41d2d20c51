"""Month names and day periods in other languages, from the Unicode CLDR by way of Babel.

Loading them takes up to a second, so it waits until a stamp holds a word that is not English.
"""

import os
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product

_ENGLISH_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Languages that give an English abbreviation to another month. They are listed so that English logs load no others.
_CLASHES_WITH_ENGLISH = {"bas": "may", "dua": "may", "st": "jan", "teo": "mar"}
_CLASHES_OUTSIDE_CLDR = ("maj",)  # March in Bislama, which glibc has and the CLDR lacks
_SHORTEST_ABBREVIATION = 3
_WIDELY_SHARED = 3  # official languages; a name such as `mai` is then not doubted for a local language's sake
# Noon and night are left out, since they span both halves of the day.
_IS_AFTERNOON = {"morning": False, "afternoon": True, "evening": True, "am": False, "pm": True}


@dataclass(frozen=True)
class Month:
    number: int
    language: str = "English"
    ambiguous: bool = False
    """Whether another language may give the name to another month, as Croatian does with the Polish `lis`."""


@dataclass(frozen=True)
class _Language:
    name: str
    months: dict[str, int]
    afternoon: dict[str, bool]


def _plain(word: str) -> str:
    return re.sub(r"[.\s]", "", unicodedata.normalize("NFKC", word).casefold())


def _period_key(word: str) -> str:
    """A word with no dot is not taken for an abbreviation: `vm` is not the Afrikaans `vm.`."""
    return _plain(word) + "." * ("." in word and word.isascii())


@cache
def _language(code: str) -> _Language:
    from babel import Locale

    locale = Locale.parse(code)
    forms = list(product(("format", "stand-alone"), ("abbreviated", "wide")))
    months = {_plain(name): n for use, width in forms for n, name in locale.months[use][width].items()}
    periods = (each for use, width in forms for each in locale.day_periods[use][width].items())
    halves = ((name, _IS_AFTERNOON.get(period.rstrip("12"))) for period, name in periods)
    afternoon = {_period_key(name): half for name, half in halves if half is not None}
    return _Language(locale.english_name or code, months, afternoon)


@cache
def _official(regional: bool = False) -> list[_Language]:
    """Every language that is official somewhere, the most widespread first.

    The regional forms, such as Austrian German, are more numerous and seldom needed.
    """
    from babel import localedata
    from babel.core import get_global

    reach: Counter[str] = Counter()
    for territory, spoken in get_global("territory_languages").items():
        for language, facts in spoken.items():
            code = f"{language}_{territory}" if regional else language
            if facts["official_status"] and localedata.exists(code):
                reach[code] += facts["population_percent"]
    return [_language(code) for code, _ in reach.most_common()]


@cache
def _all_languages() -> list[_Language]:
    from babel import localedata

    return [_language(code) for code in localedata.locale_identifiers() if not re.search("_[A-Z0-9]{2}|root", code)]


@cache
def _users_own() -> list[_Language]:
    from babel import default_locale, localedata

    code = (default_locale("LC_TIME") or "").partition("_")[0]
    return [_language(code)] if code and localedata.exists(code) else []


def _named(word: str, languages: list[_Language]) -> list[tuple[_Language, int]]:
    return [(language, language.months[word]) for language in languages if word in language.months]


def _abbreviated(word: str, languages: list[_Language]) -> list[tuple[_Language, int]]:
    """Systems abbreviate differently from the CLDR, so the start of a name will do."""
    if len(word) < _SHORTEST_ABBREVIATION:
        return []
    return [(each, n) for each in languages for name, n in each.months.items() if name.startswith(word)]


@lru_cache(maxsize=1024)
def month_named(word: str) -> Month | None:
    """The month with this name, in the user's language if it has one."""
    word = _plain(word)
    if word in _ENGLISH_MONTHS:
        return Month(_ENGLISH_MONTHS.index(word) + 1)
    own = _named(word, _users_own()) or _abbreviated(word, _users_own())
    if len({number for _, number in own}) == 1:
        return Month(own[0][1], own[0][0].name)
    meanings = _named(word, _official()) or _abbreviated(word, _official()) or _named(word, _official(regional=True))
    if not meanings:
        return None
    language, number = meanings[0]
    return Month(number, language.name, _is_in_doubt(word, meanings))


def _is_in_doubt(word: str, meanings: list[tuple[_Language, int]]) -> bool:
    """A name that few languages share may be another's abbreviation, or belong to one that the CLDR lacks."""
    languages = len({language.name for language, _ in meanings})
    if word in _CLASHES_OUTSIDE_CLDR or (languages == 1 and len(word) <= _SHORTEST_ABBREVIATION and word.isascii()):
        return True
    if languages < _WIDELY_SHARED:
        meanings = meanings + _named(word, _all_languages()) + _abbreviated(word, _all_languages())
    return len({number for _, number in meanings}) > 1


def is_another_month_to_user(name: str) -> bool:
    """Whether the user's language gives this English abbreviation to another month."""
    setting = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_TIME", "LANG"))), "")
    return _CLASHES_WITH_ENGLISH.get(setting.partition("_")[0]) == name.lower()


def english_month(name: str) -> int:
    return _ENGLISH_MONTHS.index(name[:3].lower()) + 1


@lru_cache(maxsize=1024)
def is_afternoon(word: str) -> bool | None:
    """True for PM in any language, False for AM, and None for any other word."""
    if _plain(word) in ("am", "pm"):
        return _plain(word) == "pm"
    word, languages = _period_key(word), _users_own() + _official()
    return next((language.afternoon[word] for language in languages if word in language.afternoon), None)
