"""What a column's name says about it, where its values could be one thing or another."""

import re
from collections.abc import Collection
from functools import lru_cache

from beltrami.tables.numbers import are_whole
from beltrami.tables.table import Table

_ID_WORDS = {"id", "uid", "key", "code", "zip", "zipcode", "postcode", "idx", "rowid"}
_ID_WORDS |= {"fips", "sku", "isbn", "ean", "upc", "phone", "ssn", "plz", "entrez"}
# What rows are about. Such a word names an id by itself only where it cannot name a count.
_THINGS = (
    "customer|user|item|order|product|sample|employee|student|record|case|account|store|obj"
    "|gene|cell|doc|image"
)
_ID_NAME = re.compile(
    f"(subject|patient|participant|respondent)(id|no|nr|num|number)?|({_THINGS})(id|no|nr|number)"
)
_NUMBERING_WORDS = {"no", "nr", "num", "number", "index"}
_OUTCOMES = {"label", "target", "outcome"}
# What rows are sorted into by a person or a program, and what a map is usually checked against.
_ANSWERS = _OUTCOMES | {"labels", "class", "cluster", "batch", "species", "digit", "fold"}
_ANSWERS |= {"diagnosis"}
_SORTS = {"group", "category", "type"}
# Numbers under these names stand for words.
_KINDS = _SORTS | {"kind", "code", "status", "region", "channel", "port", "mode", "department"}
_KINDS |= {"country", "race", "ethnicity", "occupation", "weekday", "method"}
_QUANTITY = re.compile(
    "(age|height|weight|mass|length|width|depth|area|size|volume|distance|duration|speed"
    "|elevation|altitude|temp|temperature|pressure|dose|energy|calorie|score|count|total|amount"
    "|quantity|price|cost|value|sale|revenue|profit|income|salary|budget|cap|asset|gdp"
    "|easting|northing|population|read|byte|view|sqft|kg|cm|mm|km|kcal|usd|eur|[hk]?pa|hz)s?"
)
_BRACKETED_UNIT = re.compile(r"[(\[][^\d\s]\S{0,7}[)\]]$")
# What follows a rate or a span of time says only what it is reckoned by.
_QUALIFIER = re.compile(
    r"\b(?:(time|seconds|minutes|hours|days|weeks|months|years) (?:to|from|in|on|at)|per|since) .*"
)
# These may be any part of a word, as in reclat, since the rest of a pair's names must agree.
_LATITUDE = re.compile(r"latt?itud(?:ine|e)?|breitengrad|lat")
_LONGITUDE = re.compile(r"longt?itud(?:ine|e)?|l(?:ae| )ngengrad|l(?:ong|ng|on)")
_UNITS = {"cm", "mm", "km", "m", "ft", "inches", "kg", "g", "mg", "lb", "lbs", "ml", "kcal", "bpm"}
_UNITS |= {"years", "yrs", "months", "days", "hours", "minutes", "seconds", "ms", "mmhg", "kmh"}
_UNITS |= {"mph", "usd", "eur", "pct", "percent", "celsius", "pa", "hpa", "kpa", "hz"}
_INDEX_HEADING = re.compile(r"|Unnamed: \d+(\.\d+)?|index|level_\d|\.\.\.1|#")


@lru_cache(maxsize=16)  # Each rule in turn asks about the same name.
def words_of(name: str) -> list[str]:
    """The words of ``customerId``, ``body_mass`` or ``Day 1``, in lower case."""
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


@lru_cache(maxsize=16)
def subject_of(name: str) -> list[str]:
    """The words that say what a column holds: days in ``days_since_order_date``."""
    return _QUALIFIER.sub(r"\1", " ".join(words_of(name))).split()


def names_id(name: str) -> bool:
    words = subject_of(name) or [""]
    return words[-1] in _ID_WORDS or words[0] == "id" or bool(_ID_NAME.fullmatch("".join(words)))


def names_numbering(name: str) -> bool:
    """Whether the name suits an id but also a measurement, as "number" and "index" do."""
    return bool(_NUMBERING_WORDS.intersection(words_of(name)[-1:]))


def names_serial(name: str) -> bool:
    """Whether the name is like ``Hospital Number`` or ``InvoiceNo``."""
    return names_numbering(name) and words_of(name)[-1] != "index"


def saved_index(table: Table) -> list[str]:
    """The whole numbers that are headed as pandas, R or a spreadsheet heads its row numbers."""
    first = zip(table.columns, (table.headings or [])[:3], strict=False)
    headed = [name for name, heading in first if _INDEX_HEADING.fullmatch(heading.strip())]
    filled = [name for name in headed if table.numbers[name].count == table.n_rows]
    return [name for name in filled if are_whole(table.numbers[name].values)]


def _last_word(name: str) -> str:
    return next((word for word in reversed(subject_of(name)) if word != "beltrami"), "")


def names_classes(name: str) -> bool:
    return _last_word(name) in _ANSWERS | _SORTS


def names_answers(name: str) -> bool:
    return _last_word(name) in _ANSWERS


def names_kinds(name: str) -> bool:
    return _last_word(name) in _KINDS


def names_axes(names: Collection[str]) -> bool:
    return {name.lower() for name in names} <= {"x", "y", "z", "easting", "northing"}


def named_units(names: Collection[str]) -> set[str]:
    """The units that end these names, as in ``waist_cm`` and ``Wind (km/h)``."""
    bracketed = (_BRACKETED_UNIT.search(name) for name in names)
    last = {_last_word(name) for name in names if not _BRACKETED_UNIT.search(name)}
    return {found[0][1:-1].lower() for found in bracketed if found} | (last & _UNITS)


def named_places(names: Collection[str]) -> list[tuple[str, str]]:
    """Each latitude with the longitude that is named like it, as pickup_lat and pickup_lon are."""
    found: dict[str, list[list[str]]] = {}
    for name in names:
        for axis, pattern in enumerate((_LATITUDE, _LONGITUDE)):
            rest, times = pattern.subn("", " ".join(words_of(name)))
            if times:
                found.setdefault(re.sub(r"\b[news]\b| ", "", rest), [[], []])[axis].append(name)
    return [(lat[0], lon[0]) for lat, lon in found.values() if lat and lon and lat[0] != lon[0]]


def names_outcome(name: str) -> bool:
    return name.lower() in _OUTCOMES


def names_quantity(name: str) -> bool:
    return bool(_BRACKETED_UNIT.search(name)) or any(map(_QUANTITY.fullmatch, words_of(name)))


def earlier_results(names: Collection[str]) -> list[str]:
    """The columns that are named as a command names those that it adds."""
    bare = {name: re.sub(r"(_beltrami)+$", "", name) for name in names}
    patterns = {"dim_1": r"dim_\d+|novelty", "predicted": "predicted|confidence|suspect"}
    patterns["cluster"] = "distance_km"
    found = [pattern for first, pattern in patterns.items() if first in bare.values()]
    return [name for name in names if any(re.fullmatch(p, bare[name]) for p in found)]
