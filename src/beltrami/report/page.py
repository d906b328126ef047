"""The report as one HTML file that needs no network."""

import base64
import hashlib
import json
from collections.abc import Iterator
from importlib.metadata import version
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

from beltrami.report.payload import payload
from beltrami.report.results import Report
from beltrami.report.sections import SECTIONS
from beltrami.report.templates import template
from beltrami.runtime.threads import threads

# Later style sheets overrule earlier ones.
_STYLES = ("base", "explorer", "sections", "media")


def _scripts(folder: Traversable, prefix: str = "") -> dict[str, str]:
    """The source of each script, by its path within ``folder``."""
    sources: dict[str, str] = {}
    for entry in sorted(folder.iterdir(), key=lambda one: one.name):
        if entry.is_dir():
            sources |= _scripts(entry, f"{prefix}{entry.name}/")
        elif entry.name.endswith(".js"):
            sources[prefix + entry.name] = entry.read_text("utf-8")
    return sources


def _as_json(value: Any) -> str:
    """No "<" is left to end the element that holds it."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def render(report: Report, room: int | None = None) -> str:
    return "".join(page_parts(report, room))


def page_parts(report: Report, room: int | None = None) -> Iterator[str]:
    """The page. Its policy lets the browser run the loader and its modules, and fetch nothing."""
    assets = files("beltrami.report") / "assets"
    modules = _scripts(assets / "js")
    loader = modules.pop("loader.js")
    digest = base64.b64encode(hashlib.sha256(loader.encode()).digest()).decode()
    with threads():
        data = payload(report, room)
    panels = [(section, section.panel) for section in SECTIONS if section.panel]
    panels = [(s, p) for s, p in panels if report.sections[s.name].values or not p.optional]
    return template("page.html").generate(
        report=report,
        panels=sorted(panels, key=lambda pair: pair[1].place),
        held=data["columns"],
        version=version("beltrami"),
        style="".join((assets / "css" / f"{name}.css").read_text("utf-8") for name in _STYLES),
        loader=loader,
        digest=f"'sha256-{digest}'",
        modules=_as_json(modules),
        data=_as_json(data),
    )
