"""In how many independent ways the rows vary."""

import numpy as np

from beltrami.diagnostics.shape.dimension import Dimension, find_dimension
from beltrami.neighbors.points import Points
from beltrami.report import charts
from beltrami.report.results import Content, Figure, Finding
from beltrami.report.section import Section, Study, Subject
from beltrami.report.wording import percent
from beltrami.tables.encoders.category import Category

# An estimate further than this from a whole number could mean either of the two around it.
_BETWEEN = 0.2
# From this dimension up, an estimate is too rough for a decimal to mean anything.
_ROUGH = 10
# Rows lie along curves if this share are links in chains. Random rows stay under a third.
_CHAINED = 0.6
# Fewer points than this can form chains by chance.
_FEWEST_FOR_CHAINS = 50
# Two distances within this ratio are taken for equal, as on a grid.
_TIED = 1.02


def measure(subject: Subject) -> Dimension:
    cloud, schema = subject.neighbors.cloud, subject.columns.prepared.schema
    # A category is one way to vary, however many features it became.
    encoders = getattr(schema.encoding, "encoders", ())
    spare = sum(len(one.feature_names) - 1 for one in encoders if isinstance(one, Category))
    return find_dimension(cloud, cloud.n_columns - spare * schema.window, subject.seed)


def chained_share(points: Points) -> float:
    """The share of points that are links in a chain. It shows curves that are too thinly sampled
    for the estimate of dimension.

    A link is among the two nearest of both its own two nearest, which are not so to each other.
    Its third nearest is plainly further, as it is not on a grid.
    """
    two = points.indices[:, :2]
    if len(two) < _FEWEST_FOR_CHAINS:
        return 0.0
    beyond = two[two]
    mutual = (beyond == np.arange(len(two))[:, None, None]).any(axis=2).all(axis=1)
    triangle = (beyond[:, 0] == two[:, 1:]).any(axis=1)
    apart = points.distances[:, 2] > _TIED * points.distances[:, 1]
    return float(np.mean(mutual & ~triangle & apart))


def describe(study: Study) -> Content:
    found = study.found.dimension
    if found is None:
        return Content()
    columns, prepared = study.columns, study.columns.prepared
    n_columns = len(prepared.source_names) if columns.are_measurements else 0
    guess, detail = _when_clear(found, n_columns) if found.clear else _when_unclear(found)
    ways = "way" if guess.endswith(" 1") else "ways"
    headline = f"The rows vary in {guess} independent {ways}."
    chained = chained_share(study.neighbors.cloud)
    if chained >= _CHAINED and round(found.dimension) > 1:
        headline = "Close up, the rows lie along curves."
        detail = (
            f"{percent(chained)} of them are links in a chain, like the frames of a film. Over "
            f"longer distances the curves bend or run side by side, and spread in {guess} "
            "independent ways."
        )
    finding = Finding("Dimension", headline, detail, "evidence")
    return Content(findings=[finding], figures=[_figure(found)])


def _when_clear(found: Dimension, n_columns: int) -> tuple[str, str]:
    """The number in words, and what it means. ``n_columns`` is 0 for pixels and distances."""
    value, whole = found.dimension, max(1, round(found.dimension))
    between = abs(value - whole) > _BETWEEN and 1 < value < _ROUGH
    guess = f"{int(value)} or {int(value) + 1}" if between else f"about {whole}"
    decimals = 1 if value < _ROUGH else 0
    low, high = (f"{end:.{decimals}f}" for end in found.interval)
    span = f"estimates run from {low} to {high}" if low != high else f"estimated at {low}"
    detail = f"This is the data's dimension ({span})"
    if n_columns >= 2 * whole and n_columns > 3:
        detail += f", though there are {n_columns:,} columns"
    return guess, f"{detail}. {_for_flat_maps(value)}"


def _when_unclear(found: Dimension) -> tuple[str, str]:
    fewest, most = (max(1, round(end)) for end in found.interval)
    guess = f"perhaps {fewest} to {most}" if fewest < most else f"perhaps {most}"
    detail = f"The data's dimension is uncertain: {found.description.split(': ')[-1]}"
    if fewest > 2:
        detail += f" {_for_flat_maps(fewest)}"
    return guess, detail


def _for_flat_maps(dimension: float) -> str:
    if dimension <= 2 + _BETWEEN:
        return "That is few enough for a flat map, if the shape can be laid flat."
    if dimension < 3 - _BETWEEN:
        return "A flat map has only two directions, so it may lose some."
    lost = "some" if dimension < 4 else "much"
    return f"A flat map has only two directions, so it must leave {lost} out."


def _figure(found: Dimension) -> Figure:
    """The estimate from samples of each size, with the one that was chosen in colour."""
    places, values = np.arange(len(found.sizes)), found.corrected
    marks = [charts.Marks(places, values, size=1.5, joined=True), charts.Marks(places, values)]
    if found.clear:
        marks.append(charts.Marks([found.plateau], [values[found.plateau]], charts.BLUE, size=11))
    chart = charts.Chart(
        charts.in_turn("Rows in the sample (fine to coarse)", list(found.sizes)),
        charts.from_zero("Dimension", 1.1 * values.max()),
        marks,
    )
    caption = (
        "Smaller samples see only coarser detail, so the left end includes noise, and a level "
        "stretch is the number of independent ways in which the rows vary."
    )
    return Figure("dimension", "Dimension by scale", caption, chart, place=10)


SECTION = Section(name="dimension", title="Dimension", measure=measure, describe=describe)
