"""What was found in the data, in sentences for someone who knows nothing of manifolds."""

from collections import Counter

import numpy as np

from beltrami.diagnostics.rows.outliers import Outliers
from beltrami.diagnostics.shape.dimension import Dimension
from beltrami.diagnostics.shape.topology import Topology
from beltrami.neighbors.points import Points
from beltrami.report.results import Finding
from beltrami.report.wording import joined, percent, quoted
from beltrami.runtime.arrays import Array
from beltrami.runtime.wording import counted
from beltrami.workflows.exploration.columns import Columns
from beltrami.workflows.exploration.survey import Clustering

# The sizes of up to this many pieces or clusters are spelt out.
_SPELT = 4
# A dimension further than this from a whole number could be either of the two.
_BETWEEN = 0.2
# Rows lie along curves if this share are links in chains. Random rows stay under a third.
_CHAINED = 0.6
# Fewer points than the first can form chains by chance; distances within the second are tied.
_ENOUGH, _PLAINLY = 50, 1.02


def _sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _part(used: int, total: int, noun: str) -> str:
    return counted(total, noun) if used == total else f"{used:,} of {counted(total, noun)}"


def _sizes(labels: Array) -> str:
    sizes = np.sort(np.bincount(labels))[::-1]
    if len(sizes) <= _SPELT:
        return f"{joined([f'{size:,}' for size in sizes])} rows"
    return (
        f"{sizes[-1]:,} to {sizes[0]:,} rows" if sizes[0] > sizes[-1] else f"{sizes[0]:,} rows each"
    )


def about_data(columns: Columns, cloud: Points, n_drawn: int) -> Finding:
    prepared = columns.prepared
    table, (n, width) = prepared.table, prepared.X.shape
    carried = len(prepared.carried)
    if columns.kind == "distances":
        used, scaling = "the distances between them", ""
    else:
        total = width + carried * (table.matrix is None)
        used = (
            f"{width:,} pixel values" if columns.kind == "pixels" else _part(width, total, "column")
        )
        scaled = prepared.preparation.scale is not None
        used += f" of {table.matrix_key}" * bool(columns.genes)
        scaling = "Columns were put on a common scale." if scaled else "Values were not rescaled."
    read = [table.numbers[name] for name, role in prepared.roles.items() if role == "feature"]
    gaps = sum(
        int(np.isnan(one.values[prepared.rows]).sum()) for one in read if one.count < table.n_rows
    )
    copies, absent = n - cloud.n_points, table.n_rows - n
    named = cloud.metric if isinstance(cloud.metric, str) else "your own"
    detail = _sentences(
        f"The {columns.original.shape[1]:,} named columns of X describe the groups."
        if columns.genes
        else scaling,
        f"Rows were compared by {named} distance." * (named not in ("euclidean", "precomputed")),
        f"{counted(gaps, 'empty cell')} took the column's median." * bool(gaps),
        f"{counted(absent, 'row')} had no measurements of {'their' if absent > 1 else 'its'} own."
        * bool(absent),
        f"{counted(copies, 'row')} repeat{'s' * (copies == 1)} an earlier one." * bool(copies),
        "Equal rows share one place on the maps." * bool(copies),
        f"{counted(carried, 'other column')} served only for colours and labels." * bool(carried),
        f"The maps show a sample of {n_drawn:,} rows." * (n_drawn < n),
    )
    return Finding(
        "Data", f"{_part(n, table.n_rows, 'row')} and {used} were used.", detail, "steps"
    )


def _for_flat_maps(least: float) -> str:
    if least <= 2 + _BETWEEN:
        return "That is few enough for a flat map, if the shape can be laid flat."
    if least < 3 - _BETWEEN:
        return "A flat map has only two directions, so it may lose some."
    lost = "some" if least < 4 else "much"
    return f"A flat map has only two directions, so it must leave {lost} out."


def chained_share(cloud: Points) -> float:
    """The share of points that are links in a chain.

    A link is among the two nearest of both its own two nearest, which are not so to each other.
    Its third nearest is plainly further, as it is not on a grid.
    """
    two = cloud.indices[:, :2]
    beyond = two[two]
    mutual = (beyond == np.arange(len(two))[:, None, None]).any(axis=2).all(axis=1)
    triangle = (beyond[:, 0] == two[:, 1:]).any(axis=1)
    apart = cloud.distances[:, 2] > _PLAINLY * cloud.distances[:, 1]
    return float(np.mean(mutual & ~triangle & apart)) if len(two) >= _ENOUGH else 0.0


def about_dimension(found: Dimension, width: int, chained: float) -> Finding:
    """``width`` is the number of columns, or 0 where they mean nothing one by one.

    ``chained`` is the ``chained_share``. It shows curves too thinly sampled for the estimate.
    """
    value, whole = found.dimension, max(1, round(found.dimension))
    low, high = (f"{end:.{int(value < 10)}f}" for end in found.interval)
    if found.clear:
        between = abs(value - whole) > _BETWEEN and 1 < value < 10
        guess = f"{int(value)} or {int(value) + 1}" if between else f"about {whole}"
        span = f"estimates run from {low} to {high}" if low != high else f"estimated at {low}"
        fewer = f", though there are {width:,} columns" * (width >= 2 * whole and width > 3)
        detail = f"This is the data's dimension ({span}){fewer}. {_for_flat_maps(value)}"
    else:
        fewest, most = (max(1, round(end)) for end in found.interval)
        guess = f"perhaps {fewest} to {most}" if fewest < most else f"perhaps {most}"
        meaning = _for_flat_maps(fewest) * (fewest > 2)
        detail = f"The data's dimension is uncertain: {found.description.split(': ')[-1]} {meaning}"
    headline = f"The rows vary in {guess} independent way{'s' * (not guess.endswith(' 1'))}."
    if chained >= _CHAINED and whole > 1:
        headline = "Close up, the rows lie along curves."
        detail = (
            f"{percent(chained)} of them are links in a chain, like the frames of a film. Over "
            f"longer distances the curves bend or run side by side, and spread in {guess} "
            "independent ways."
        )
    return Finding("Dimension", headline, detail.strip(), "evidence")


def about_shape(found: Topology) -> Finding:
    pieces, loops, voids = found.betti
    holes = [counted(n, noun) for n, noun in ((loops, "loop"), (voids, "hollow")) if n]
    headline = "The data is in one piece" if pieces == 1 else f"The data is in {pieces:,} pieces"
    headline += f", with {joined(holes)}." if holes else "."
    weak = sum(found.possible[1:]) - loops - voids
    if weak:
        kind = "loop or hollow" if weak == 1 else "loops or hollows"
        doubt = (
            f"There are faint signs of {weak:,} {'more ' * bool(holes)}{kind}, perhaps by chance."
        )
    else:
        doubt = f"The rows are too thinly spread to rule out {'more ' * bool(holes)}loops."
    detail = _sentences(
        "Chains of similar rows link any row to any other." * (not holes)
        if pieces == 1
        else f"No chain of similar rows joins them. They have {_sizes(found.piece)}.",
        "A loop is a path that comes back around a hole, as in a cycle or a rotation."
        * bool(loops),
        "A hollow is an empty space enclosed by rows, as in a sphere." * bool(voids),
        "No loops or hollows were found." * (not holes) if found.clear else doubt,
    )
    return Finding("Shape", headline, detail, "evidence")


def about_clusters(found: Clustering, matched: Counter[str]) -> Finding:
    if found.labels is None:
        detail = "No plain gaps divide the rows. There may still be groups that blend together."
        return Finding("Clusters", "No clear clusters were found.", detail, "clusters")
    count, clear = int(found.labels.max()) + 1, found.verdict == "clear"
    headline = f"{count} clear clusters were found." if clear else f"There may be {count} clusters."
    match = ""
    for name, times in matched.most_common(1):
        who = "Each" if times == count else "One" if times == 1 else f"Of these, {times}"
        match = f"{who} match{'es' * (times in (1, count))} a value of {quoted(name)}."
    caveat = "They are not all cleanly apart, so other counts may be as good." * (not clear)
    detail = _sentences(f"They have {_sizes(found.labels)}.", match, caveat)
    return Finding("Clusters", headline, detail, "clusters")


def about_odd_rows(found: Outliers, place: str, reason: str) -> Finding:
    """``place`` and ``reason`` are those of the oddest row."""
    count = len(found.odd)
    share = f" ({percent(count / len(found.score))})" * (
        count >= 0.01 * len(found.score) and count > 9
    )
    headline = f"{counted(count, 'row')}{share} look{'s' * (count == 1)} odd."
    detail = f"{'The oddest is' if count > 1 else 'It is'} {place}. {reason}"
    return Finding("Odd rows", headline, detail, "odd")
