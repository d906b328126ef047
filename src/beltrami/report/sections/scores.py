"""Which map is the most faithful and why, with every map's scores from ``ranking``."""

from beltrami.report.ranking import ScoredMap
from beltrami.report.results import Content, Finding
from beltrami.report.section import Panel, Section, Study
from beltrami.report.wording import percent, score

# Overall scores closer than this differ by little more than their last printed digit.
_CLOSE = 0.02


def describe(study: Study) -> Content:
    best = study.maps[0]
    rivals = [one for one in study.maps[1:] if one.is_3d == best.is_3d]
    in_3d = [one for one in study.maps if one.is_3d and not best.is_3d]
    kind = "flat map" if in_3d else "map"
    if best.origin.guides and not rivals:
        return Content()  # Places are drawn where they are, and there was nothing to choose.
    if rivals:
        headline = f"{best.title} is the most faithful of {len(rivals) + 1} {kind}s"
    else:
        headline = f"{best.title} is the only {kind} that was made"
    subject = "It"
    if in_3d and in_3d[0].overall > best.overall + _CLOSE:
        headline += f", and {in_3d[0].title} does better"
        subject = best.title
    detail = (
        f"{subject} keeps {percent(best.recall)} of each row's {best.quality.n_neighbors} nearest "
        f"neighbours, and scores {score(best.layout)} out of 1 for the overall layout."
    )
    if rivals:
        detail += f" {_against(best, rivals)}"
    return Content(findings=[Finding("Best map", f"{headline}.", detail, "scores")])


def _against(best: ScoredMap, rivals: list[ScoredMap]) -> str:
    """What the strongest of the other maps, which come best first, does better."""
    if rivals[0].overall > best.overall - _CLOSE:
        return f"{rivals[0].title} does about as well."
    rival = max(rivals, key=lambda one: one.recall)
    if rival.recall > best.recall:
        return (
            f"{rival.title} keeps more neighbours, "
            f"but the layout less well ({score(rival.layout)})."
        )
    rival = max(rivals, key=lambda one: one.layout)
    if rival.layout > best.layout:
        return (
            f"{rival.title} keeps the layout better ({score(rival.layout)}), "
            f"but only {percent(rival.recall)} of neighbours."
        )
    return "No other map does better at either."


SECTION = Section(name="scores", title="Scores", describe=describe, panel=Panel("scores", place=10))
