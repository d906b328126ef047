"""ARFF, the format of Weka and OpenML."""

import re

import pyarrow as pa

from beltrami.formats import limits
from beltrami.formats.contents import Contents
from beltrami.formats.frames import from_columns
from beltrami.formats.limits import Refusal

# An attribute's name, which may be quoted, and its type.
_DECLARATION = r"""@attribute\s+('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\s{]+)\s*(.*)"""


def recognises(data: bytes) -> bool:
    return bool(re.match(rb"(?>\s*+%[^\r\n]*+)*+\s*+@relation\s", data, re.IGNORECASE))


def parse(data: bytes, name: str) -> Contents:
    """Dense or sparse rows. A nominal attribute is a category, even if its values are numbers."""
    import arff

    lines = [_for_the_library(line.decode().strip()) for line in data.splitlines()]
    with limits.reading(name, "an ARFF file"):
        try:
            found = arff.load(iter(lines))
        except arff.ArffException as error:
            fault = re.sub(r",? (at|in) line \d+", "", str(error))[:200].rstrip(".")
            raise Refusal(f"{name}, line {error.line} is not ARFF ({fault}).") from None
    headings, columns = [], []
    limits.check_width(name, len(found["attributes"]))
    for j, (heading, kind) in enumerate(found["attributes"]):
        column = pa.array([row[j] for row in found["data"]], None if found["data"] else pa.null())
        headings.append(heading)
        nominal = isinstance(kind, list) and column.type != pa.null()
        columns.append(column.dictionary_encode() if nominal else column)
    return from_columns(headings, columns, name)


def _for_the_library(line: str) -> str:
    """A line of the header as liac-arff reads it: it is stricter than Weka, and has no dates."""
    if not line.startswith("@"):
        return line
    if line.lower().startswith("@relation"):
        return "@relation table"
    found = re.fullmatch(_DECLARATION, line, re.IGNORECASE)
    if found is None:
        return line
    heading, kind = found.groups()
    # It would drop the decimals of an "integer", and refuse a range after the type.
    kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", kind)
    kind = re.sub(r"(?i)^date\b.*", "string", kind)
    return f"@attribute {heading} {kind}"
