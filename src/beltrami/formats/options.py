"""What the user says about a file, where the file does not say it itself."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from beltrami.formats.limits import Refusal
from beltrami.runtime.errors import check_choice, check_count, option

#: The path that stands for standard input or output, which hold text.
STANDARD_STREAM = Path("-")
# The options that only some formats take.
_PURPOSES = {
    "sep": "is for text files",
    "encoding": "is for text files, and byte strings in arrays",
    "header": "is for text files and workbooks",
    "sheet": "is for workbooks",
    "use": "picks one of a file's arrays",
}


def as_entries(value: object) -> tuple[str, ...]:
    """An option that may be repeated, as the command line gives it, from one value or several."""
    if isinstance(value, Mapping):
        return tuple(f"{key}={item}" for key, item in value.items())
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(map(str, value))
    return () if value is None else (str(value),)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The command line's options of the same names.

    ``header`` is the line that holds the column names, or 0 if there is none. ``missing`` is
    kept in lower case.
    """

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    use: str | None = None
    missing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        missing = tuple(word.strip().lower() for word in as_entries(self.missing))
        object.__setattr__(self, "missing", missing)
        if self.decimal is not None:
            check_choice(option("decimal"), self.decimal, (".", ","))
        if self.header is not None:
            check_count(option("header"), self.header, least=0)

    def check_used(self, source: str, *used: str) -> None:
        """Refuse an option of some formats that is given, and is not among ``used``."""
        for name, purpose in _PURPOSES.items():
            if name not in used and getattr(self, name) is not None:
                raise ValueError(
                    f"{option(name)} {purpose}, and does nothing for {source}. Remove it."
                )

    def decode(self, data: bytes, name: str) -> str:
        """Bytes as text, in the encoding that the user named or else UTF-8."""
        try:
            return data.decode(self.encoding or "utf-8").removeprefix("\N{BYTE ORDER MARK}")
        except LookupError:
            raise Refusal(
                f"{option('encoding')}: {self.encoding!r} is not the name of a text encoding."
            ) from None
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise Refusal(
                f"{name} is not {self.encoding or 'UTF-8'} text (byte {data[error.start]:#04x} on "
                f"line {line}). Name its encoding, as in {option('encoding', 'cp1252')} or "
                f"{option('encoding', 'utf-16')}."
            ) from None
