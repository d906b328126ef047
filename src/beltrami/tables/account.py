"""The lines that tell the user which columns were used, and what was done to them."""

from beltrami.runtime.errors import option
from beltrami.runtime.wording import counted, listing
from beltrami.tables.choices import Choices
from beltrami.tables.encoders.category import Category
from beltrami.tables.encoders.measurement import Measurement
from beltrami.tables.encoders.points import Place
from beltrami.tables.preparation import Prepared
from beltrami.tables.rules.selection import PLACE, Candidates
from beltrami.tables.table import Table

# What each role is called when it is carried, and the flag that makes it a feature.
_CARRIED_AS = {
    "measurement": ("measurements", "--columns"),
    "amount": ("measurements", "--columns"),
    "latitude": ("places", "--lat, --lon"),
    "longitude": ("places", "--lat, --lon"),
    "category": ("categories", "--categories use"),
    "vectors": ("vectors", "--columns"),
    "prose": ("free text", "--columns"),
    "text": ("text", "--roles"),
    "lists": ("lists", ""),
    "date": ("dates", "--columns"),
    "id": ("ids", "--columns"),
    "class": ("classes", "--columns"),
    "outcome": ("an outcome", "--columns"),
    "result": ("earlier results", "--columns"),
    "constant": ("constant", "--columns"),
    "empty": ("empty", ""),
}


def notes(prepared: Prepared, free: Candidates, choices: Choices) -> list[str]:
    """``free`` are the columns that the user did not set aside."""
    table, features = prepared.table, prepared.schema.features
    if features and not (choices.columns or choices.lat):
        left = free.among([name for name in prepared.shown if name in free.columns])
        carried = _carried(left)
    else:
        carried = [f"Carried along: {listing(prepared.shown)}."] if prepared.shown else []
    return [
        *table.notes,
        *_notation(table, [name for name in features if free.roles[name] not in PLACE]),
        _used(prepared),
        *carried,
        *prepared.notes[len(table.notes) :],
        *_treatment(prepared, choices.scale == "auto"),
    ]


def nothing_to_use(table: Table, free: Candidates) -> str:
    misread = f" If the text was read wrongly, pass {option('sep')} or {option('encoding')}."
    reasons = " ".join(_carried(free) or ["All of them are set aside."])
    advice = misread if table.sep else ""
    return f"{table.name} has no column of measurements to work on. {reasons}{advice}"


def _notation(table: Table, names: list[str]) -> list[str]:
    read = {name: table.numbers[name] for name in names if table.numbers[name].count}
    said = []
    if any(column.mark == "," for column in read.values()) and not table.decimal:
        said.append("Read commas as decimal marks (--decimal).")
    if dressed := [name for name in read if read[name].unit]:
        said.append(f"Read the numbers without their units in {listing(dressed)} (--carry).")
    for name, row in [(n, row) for n in read if (row := read[n].ledger) is not None][:1]:
        said.append(f"{table.cell(name, row)} and cells like it are read as negative (--carry).")
    return said


def _used(prepared: Prepared) -> str:
    schema, n = prepared.schema, len(prepared.rows)
    rows, names = counted(n, "row"), listing(schema.features)
    match schema.geometry:
        case "distances":
            return f"Using the table as the distances between {rows} (--metric euclidean)."
        case "place":
            return f"Using {counted(n, 'place')} on the globe: {names} (--columns)."
        case "vectors":
            return f"Using the vectors in {names}, of {rows} (--columns)."
        case "text":
            return f"Using the words in {names}, of {rows} (--columns)."
    if schema.features:
        count = counted(len(schema.features), "feature")
        return f"Using {count} of {rows}: {names} (--columns, --carry)."
    [(columns, done)] = schema.encoding.describe().items()
    flag = "--scale standard" if done == "as they are" else "--scale none"
    return f"Using {columns} of {rows}" + (
        "." if schema.geometry == "counts" else f", {done} ({flag})."
    )


def _carried(left: Candidates) -> list[str]:
    kinds: dict[tuple[str, str], list[str]] = {}
    said = []
    for name, column in left.columns.items():
        role = left.roles[name]
        if role == "mixed":
            said.append(
                f"{column.table.cell(name, int(column.read.words[0]))} is one of many words or "
                "other units among numbers, so the column is only carried along (--missing)."
            )
        elif role in ("measurement", "amount", "category") and column.filled_share < 0.5:
            kinds.setdefault(("mostly empty", "--roles"), []).append(name)
        else:
            kinds.setdefault(_CARRIED_AS[role], []).append(name)
    return [
        f"Carried along as {kind}: {listing(names)}{f' ({flag})' if flag else ''}."
        for (kind, flag), names in kinds.items()
    ] + said


def _treatment(prepared: Prepared, by_rule: bool) -> list[str]:
    schema = prepared.schema
    if schema.geometry == "counts":
        [done] = schema.encoding.describe().values()
        return [f"Took them for raw counts: {done} (--scale none)."]
    if schema.geometry not in ("columns", "family"):
        return []
    encoders, said = getattr(schema.encoding, "encoders", ()), []
    measurements = [encoder for encoder in encoders if isinstance(encoder, Measurement)]
    if names := [encoder.name for encoder in encoders if isinstance(encoder, Category)]:
        said.append(f"Used as categories: {listing(names)} (--categories carry).")
    for place in (encoder for encoder in encoders if isinstance(encoder, Place)):
        said.append(f"Used {listing(place.columns)} as one place on the globe (--roles).")
    if names := [encoder.name for encoder in measurements if encoder.knee]:
        said.append(
            f"Took the logarithm of the skewed amounts {listing(names)} (--scale standard)."
        )
    if all(encoder.is_identity for encoder in measurements) and measurements:
        reason = ", since they look like one family" if by_rule and encoders[1:] else ""
        said.append(f"Left the features unscaled{reason} (--scale standard).")
    elif measurements:
        reason = ", since their units differ" if by_rule else ""
        said.append(f"Standardised the features{reason} (--scale none).")
    return said
