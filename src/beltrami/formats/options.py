"""What the user says about a file, where the file does not say it itself."""

from dataclasses import dataclass

from beltrami.runtime.errors import check_choice, check_count

_PURPOSES = {
    "sep": "is for text files",
    "encoding": "is for text files",
    "header": "is for text files and workbooks",
    "sheet": "is for workbooks",
    "use": "picks one of a file's arrays (for a table use --columns)",
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The command line's options of the same names.

    ``header`` is the line that holds the column names, or 0 if there is none.
    """

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    use: str | None = None
    missing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.decimal is not None:
            check_choice("--decimal", self.decimal, (".", ","))
        if self.header is not None:
            check_count("--header", self.header, least=0)

    def check_used(self, source: str, *used: str) -> None:
        """Refuse an option of some formats that is given, and is not among ``used``."""
        for name, purpose in _PURPOSES.items():
            if name not in used and getattr(self, name) is not None:
                raise ValueError(f"--{name} {purpose}, and does nothing for {source}. Remove it.")
