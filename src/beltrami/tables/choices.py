"""What the user says about a table's columns, which overrules the rules.

This module loads no numerical library, since ``--help`` lists its fields.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from beltrami.formats.options import as_entries
from beltrami.runtime.errors import check_choice, check_count, option

#: The kinds of column that can be features.
FeatureRole: TypeAlias = Literal["measurement", "amount", "category", "vectors", "prose"]
#: What a column is. ``rules/roles.py`` says how each is recognised.
Role: TypeAlias = (
    FeatureRole
    | Literal["latitude", "longitude", "id", "date", "class", "outcome", "result"]
    | Literal["text", "mixed", "lists", "constant", "empty"]
)
FEATURE_ROLES = get_args(FeatureRole)
# The roles that can be asked for. A place is named by its two options.
_ASKED = (*FEATURE_ROLES, "id", "date", "class", "text")


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The command line's options of the same names."""

    columns: tuple[str, ...] = ()
    carry: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    categories: Literal["auto", "use", "carry"] = "auto"
    roles: tuple[str, ...] = ()
    scale: Literal["auto", "standard", "none"] = "auto"
    lat: str | None = None
    lon: str | None = None
    rows_are: Literal["samples", "features"] = "samples"
    time: str | None = None
    window: int | None = None

    def __post_init__(self) -> None:
        for name in ("columns", "carry", "ignore", "roles"):
            object.__setattr__(self, name, as_entries(getattr(self, name)))
        check_choice(option("categories"), self.categories, ("auto", "use", "carry"))
        check_choice(option("scale"), self.scale, ("auto", "standard", "none"))
        check_choice(option("rows_are"), self.rows_are, ("samples", "features"))
        if self.window is not None:
            check_count(option("window"), self.window)
        both = f"{option('lat')} and {option('lon')}"
        if (self.lat is None) != (self.lon is None):
            raise ValueError(f"{both} go together.")
        if self.lat is not None and (
            self.columns or self.categories == "use" or self.scale != "auto"
        ):
            unused = f"{option('columns')}, {option('categories', 'use')} and {option('scale')}"
            raise ValueError(f"With {both} the place alone counts, so {unused} do not apply.")

    def asked_roles(self) -> list[tuple[str, str]]:
        """Each entry of ``roles`` as the columns that it names, and their role."""
        asked = []
        for entry in self.roles:
            names, equals, role = entry.rpartition("=")
            if not equals:
                example = option("roles", "zip=category")
                raise ValueError(f"{entry!r} names no role. Write it as in {example}.")
            asked.append(
                (names, check_choice(f"A role in {option('roles')}", role.strip(), _ASKED))
            )
        return asked
