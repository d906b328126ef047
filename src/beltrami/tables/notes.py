"""The lines that tell the user how columns were read, and which were only carried along."""

from beltrami.runtime.wording import listing
from beltrami.tables.roles import Role
from beltrami.tables.table import Table

_CARRIED_AS = {
    "text": "text",
    "date": "dates",
    "id": "ids",
    "class": "class codes",
    "outcome": "an outcome",
    "flag": "true or false",
    "constant": "constant",
    "empty": "empty",
    "result": "earlier results",
}


def notation_notes(table: Table, names: list[str]) -> list[str]:
    read = {name: table.numbers[name] for name in names}
    notes = []
    if any(column.mark == "," for column in read.values()) and not table.decimal:
        notes.append("Read commas as decimal marks (--decimal).")
    if dressed := [name for name in names if read[name].unit]:
        notes.append(f"Read the numbers without their units in {listing(dressed)} (--ignore).")
    for name, row in [(n, row) for n in names if (row := read[n].ledger) is not None][:1]:
        notes.append(f"{table.cell(name, row)} and cells like it are read as negative (--ignore).")
    return notes


def carried_notes(table: Table, roles: dict[str, Role]) -> list[str]:
    notes = []
    for role, kind in _CARRIED_AS.items():
        if names := [name for name in roles if roles[name] == role]:
            flag = "" if role in ("text", "empty") else " (--columns)"
            notes.append(f"Carried along as {kind}: {listing(names)}{flag}.")
    for name in (name for name in roles if roles[name] == "mixed"):
        cell = table.cell(name, int(table.numbers[name].words[0]))
        notes.append(
            f"{cell} is one of many words or other units among numbers, "
            "so the column is only carried along (--missing)."
        )
    return notes
