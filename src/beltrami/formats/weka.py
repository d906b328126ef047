"""ARFF, the format of Weka and OpenML."""

import re

import pyarrow as pa

from beltrami.formats import limits
from beltrami.formats.columns import unique_names
from beltrami.formats.contents import Contents
from beltrami.formats.limits import Refusal

# A declaration as far as its type. The name may be quoted.
_DECLARATION = r"""^[ \t]*@attribute[ \t]+('[^\n]*?'|"[^\n]*?"|\S+)[ \t]+"""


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
    named = dict(zip(unique_names(headings), columns, strict=True))
    return Contents(name, named, headings=headings)


def _for_the_library(line: str) -> str:
    """liac-arff has no dates, drops the decimals of an "integer", and wants spaces after a tag."""
    if not line.startswith("@"):
        return line
    line = re.sub(_DECLARATION + "integer$", r"@attribute \1 numeric", line, flags=re.IGNORECASE)
    line = re.sub(_DECLARATION + r"date\b.*", r"@attribute \1 string", line, flags=re.IGNORECASE)
    return re.sub(r"^(@\w+)\s+", r"\1 ", line)
