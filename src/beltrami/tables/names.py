"""What a column's name says about it, where its values could be one thing or another."""

import re
from collections.abc import Collection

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
_CLASS_WORDS = _OUTCOMES | {"labels", "class", "cluster", "group", "category", "type"}
_CLASS_WORDS |= {"batch", "species", "digit", "fold", "diagnosis"}
_QUANTITY = re.compile(
    "(age|height|weight|mass|length|width|depth|area|size|volume|distance|duration|speed"
    "|elevation|altitude|temp|temperature|pressure|dose|energy|calorie|score|count|total|amount"
    "|quantity|price|cost|value|sale|revenue|profit|income|salary|budget|cap|asset|gdp"
    "|population|read|byte|view|sqft|kg|cm|mm|km|kcal|usd|eur)s?"
)
_BRACKETED_UNIT = re.compile(r"[(\[][^\d\s]\S{0,7}[)\]]$")
_INDEX_HEADING = re.compile(r"|Unnamed: \d+(\.\d+)?|index|level_\d|\.\.\.1|#")


def words_of(name: str) -> list[str]:
    """The words of ``customerId``, ``body_mass`` or ``Day 1``, in lower case."""
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def names_id(name: str) -> bool:
    words = words_of(name) or [""]
    return words[-1] in _ID_WORDS or words[0] == "id" or bool(_ID_NAME.fullmatch("".join(words)))


def names_numbering(name: str) -> bool:
    """Whether the name suits an id but also a measurement, as "number" and "index" do."""
    return bool(_NUMBERING_WORDS.intersection(words_of(name)[-1:]))


def names_saved_index(heading: str) -> bool:
    """Whether pandas, R or a spreadsheet heads its row numbers so."""
    return bool(_INDEX_HEADING.fullmatch(heading.strip()))


def names_classes(name: str) -> bool:
    words = [word for word in words_of(name) if word != "beltrami"]
    return bool(_CLASS_WORDS.intersection(words[-1:]))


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
