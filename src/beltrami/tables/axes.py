"""Whether the computed features of two AnnData objects, such as components, share their axes."""

from beltrami.formats.limits import Refusal
from beltrami.neighbors.input.annotated import loadings_of
from beltrami.runtime.errors import option
from beltrami.tables.table import Table


def axes_of(table: Table) -> str | None:
    return None if table.annotated is None else loadings_of(table.annotated, table.matrix_key)


def check_axes(table: Table, fitted: str | None, vouched: bool) -> None:
    """Refuse computed features unless their axes are known, or said, to be the ``fitted`` ones."""
    found, key = axes_of(table), table.matrix_key
    if found is None or fitted is None or (found and found == fitted):
        return
    remedy = f"Fit the model with {option('use', 'X')}, which matches genes by name."
    if found and fitted:
        raise Refusal(
            f"{key!r} in {table.name} has other axes than the model was fitted on: its loadings, "
            f"varm['PCs'], differ. {remedy}"
        )
    if not vouched:
        raise Refusal(
            f"Nothing shows that {key!r} in {table.name} has the axes that the model was fitted "
            f"on. {remedy} Or, if one projection made both, pass {option('use', key)}."
        )
