"""A short name for each group, from its traits, that no other group has."""

from collections import defaultdict
from collections.abc import Sequence

from beltrami.diagnostics.rows.traits import Trait
from beltrami.runtime.wording import number

# The traits in a name: as many as are taken in at a glance.
_TRAITS = 2
# Words are shorter, so a name has room for this many.
_WORDS = 3
# The characters of a column's name, or of a value, that a name has room for.
_CHARACTERS = 28


def group_names(traits: Sequence[Sequence[Trait]], asides: Sequence[str] = ()) -> list[str]:
    """A name from each group's first traits, and its entry of ``asides``; "" if it has neither.

    Groups that would share a name each add a trait that the others lack. Failing that they give
    figures in place of "high" and "low", and at last a number.
    """
    terms = [{_term(trait): trait for trait in own} for own in traits]
    chosen = [
        list(dict.fromkeys(map(_term, own)))[: _WORDS if own and own[0].kind == "word" else _TRAITS]
        for own in traits
    ]
    for own, aside in zip(chosen, asides, strict=False):
        own.append(aside)
    for alike in _clashes(chosen):
        common = set.intersection(*(set(terms[group]) for group in alike))
        for group in alike:
            chosen[group] += [term for term in map(_term, traits[group]) if term not in common][:1]
    for alike in _clashes(chosen):
        figured = [[_with_figure(t, terms[group].get(t)) for t in chosen[group]] for group in alike]
        if len(set(map(frozenset, figured))) > 1:
            for group, own in zip(alike, figured, strict=True):
                chosen[group] = own
    names = [", ".join(own) for own in chosen]
    for alike in _clashes(chosen):
        for count, group in enumerate(alike, 1):
            names[group] += f" ({count})"
    return names


def _clashes(chosen: list[list[str]]) -> list[list[int]]:
    """Sets of groups that have the same terms, in any order."""
    groups = defaultdict(list)
    for group, terms in enumerate(chosen):
        groups[frozenset(terms)].append(group)
    return [alike for terms, alike in groups.items() if terms and len(alike) > 1]


def _with_figure(term: str, trait: Trait | None) -> str:
    if trait is None or trait.kind not in ("number", "between"):
        return term
    usual = trait.inside if trait.kind == "number" else sum(trait.value) / 2
    return f"{term.split(' ', 1)[1]} ≈ {number(usual)}"


def _term(trait: Trait) -> str:
    if trait.kind == "word":
        return _short(trait.value)
    column = _short(trait.column if isinstance(trait.column, str) else f"column {trait.column}")
    if trait.kind == "between":
        return f"medium {column}"
    if trait.kind != "category":
        return f"{'high' if trait.auc > 0.5 else 'low'} {column}"
    # A name must not say of a group what is untrue of most of its rows.
    how_often = "" if trait.inside > 0.5 else "often " if trait.auc > 0.5 else "seldom "
    return f"{column}: {how_often}{_short(trait.value)}"


def _short(value: object) -> str:
    """The user's text on one line, without control characters."""
    text = " ".join("".join(c if c.isprintable() else " " for c in str(value)).split())
    return text if len(text) <= _CHARACTERS else text[: _CHARACTERS - 1].rstrip() + "…"
