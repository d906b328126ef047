"""What can be said of the maps: why the first one won, and what each distorts."""

import numpy as np

from beltrami.report.results import Finding
from beltrami.report.wording import number, percent, score
from beltrami.workflows.exploration.ranking import ScoredMap

_ABOUT = {
    "pca": "is the data's shadow from the direction that shows the most spread. Nothing is bent.",
    "ica": "is a shadow of the data whose axes are as unrelated as they can be.",
    "lpp": "is the shadow of the data in which neighbours stay closest.",
    "kpca": "shows the main contrasts in how alike the rows are.",
    "mds": "tries to keep the straight-line distances between all rows.",
    "isomap": "tries to keep distances measured along the data, which unrolls curved shapes.",
    "eigenmaps": "draws neighbours together. Tight groups shrink to tips and spikes.",
    "diffusion": "puts rows together if a walk from neighbour to neighbour easily links them.",
    "lle": "keeps each row in the same position amid its neighbours.",
    "ltsa": "flattens each small patch of the data and fits the patches together.",
    "sne": "lets each row keep about the same neighbours, without opening gaps.",
    "tsne": "keeps neighbours together and pushes all else apart, so gaps and sizes mean little.",
    "umap": "packs neighbours into tight groups, so gaps and sizes mean little.",
}
# Rank correlations of distances from which they can be read closely, fairly well and loosely.
_CLOSELY, _FAIRLY, _LOOSELY = 0.97, 0.8, 0.6
# The shares of neighbours kept at which a map is called faithful, and below which it loses most.
_FAITHFUL, _MOST = 0.75, 0.5
# Magnifications that differ by less than the first are even; by more than the second, misleading.
_EVEN, _UNEVEN = 2.0, 4.0
# Overall scores closer than this are hardly different.
_CLOSE = 0.02
# Under this overall score and trustworthiness, a map is little better than one of noise. Both are
# needed, since among a million rows even a good map keeps few of the very nearest.
_POOR, _UNTRUSTED = 0.25, 0.85


def about_method(one: ScoredMap) -> str:
    return "was made elsewhere." if one.plan is None else _ABOUT[one.plan.method.name]


def _unevenness(one: ScoredMap) -> float:
    """How many times more the roomiest tenth of rows is magnified than the most crowded tenth."""
    low, high = np.quantile(one.distortion.area, [0.1, 0.9])
    return float(high / low) if low > 0 else float("inf")


def verdict(one: ScoredMap) -> str:
    grades = (_CLOSELY, "closely"), (_FAIRLY, "fairly well"), (_LOOSELY, "loosely")
    layout = next((word for least, word in grades if one.layout >= least), "poorly")
    return f"Here it keeps {percent(one.local)} of neighbours, and the layout {layout}."


def _why(best: ScoredMap, rivals: list[ScoredMap]) -> str:
    local, layout = max(rivals, key=lambda m: m.local), max(rivals, key=lambda m: m.layout)
    if rivals[0].overall > best.overall - _CLOSE:
        return f"{rivals[0].title} does about as well."
    if local.local > best.local:
        return (
            f"{local.title} keeps more neighbours, "
            f"but the layout less well ({score(local.layout)})."
        )
    if layout.layout > best.layout:
        return (
            f"{layout.title} keeps the layout better ({score(layout.layout)}), "
            f"but only {percent(layout.local)} of neighbours."
        )
    return "No other map does better at either."


def about_best(maps: list[ScoredMap]) -> Finding:
    best = maps[0]
    rivals = [one for one in maps[1:] if one.solid == best.solid]
    solid = [one for one in maps if one.solid and not best.solid]
    if rivals:
        kind = "flat " * bool(solid)
        headline = f"{best.title} is the most faithful of {len(rivals) + 1} {kind}maps."
    else:
        headline = f"{best.title} is the only {'flat ' * bool(solid)}map that was made."
    parts = [
        f"It keeps {percent(best.local)} of each row's {best.quality.n_neighbors} nearest "
        f"neighbours, and scores {score(best.layout)} out of 1 for the overall layout.",
        _why(best, rivals) if rivals else "",
    ]
    if solid and solid[0].overall > best.overall + _CLOSE:
        headline = f"{headline[:-1]}, and {solid[0].title} does better."
        parts[0] = parts[0].replace("It", best.title, 1)
    return Finding("Best map", headline, " ".join(filter(None, parts)), "scores")


def about_distortion(best: ScoredMap, n_pieces: int) -> Finding:
    """The layout is scored within pieces, so the gaps between them are judged apart."""
    uneven, straight = _unevenness(best), best.quality.distance_correlation
    if best.layout >= _CLOSELY and best.local >= _FAITHFUL and uneven <= _EVEN:
        headline = f"{best.title} distorts little."
        detail = "Distances, sizes and shapes on it are close to those along the data."
        if n_pieces > 1 and straight < _CLOSELY:
            headline = f"{best.title} distorts little within each piece."
            detail += " The gaps between pieces are not to scale."
        elif straight < _FAIRLY:
            detail += " The data is curved, and this map has unrolled it."
        return Finding("What it distorts", headline, detail, "evidence")
    if best.overall < _POOR and best.quality.trustworthiness < _UNTRUSTED:
        detail = (
            "Even the best loses most of what is near and what is far, so patterns on it may be "
            "accidents. Another method, fewer columns or the cosine metric may do better."
        )
        return Finding("What it distorts", "No map here shows this data well.", detail, "scores")
    parts = []
    if min(best.layout, straight if n_pieces > 1 else 1) < _FAIRLY:
        headline = f"{best.title} distorts long distances."
        parts.append("Groups drawn further apart need not be more different.")
    elif best.local < _MOST:
        headline = f"{best.title} mixes up close neighbours."
        parts.append("The broad arrangement holds, but rows drawn side by side may differ.")
    else:
        headline = f"{best.title} keeps distances only roughly."
        parts.append("What is near or far in the data mostly is on the map, but not to scale.")
    if best.plan is not None and best.plan.method.name in ("tsne", "umap"):
        parts.append("This method can open gaps that the data lacks, and evens out groups' sizes.")
    elif uneven > _UNEVEN:
        times = f"about {number(uneven, 1)}" if uneven < 100 else "over 100"
        parts.append(f"Some regions get {times} times the room of others.")
    parts.append("Colour by “Trust” to see its weak spots.")
    return Finding("What it distorts", headline, " ".join(parts), "evidence")
