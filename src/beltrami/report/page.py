"""The report as one HTML file that needs no network."""

import base64
import hashlib
import json
from importlib.metadata import version
from importlib.resources import files

from beltrami.report.payload import ROOM, payload
from beltrami.report.results import Report
from beltrami.report.sections import SECTIONS
from beltrami.report.templates import template
from beltrami.runtime.threads import threads

# Each script uses only those before it, until ``main`` starts them all.
_SCRIPTS = (
    *("dom", "unpack", "table", "state", "pictures", "colours", "raster", "camera", "overlay"),
    *("view", "pointer", "gallery", "legend", "rows", "selection", "downloads", "charts", "main"),
)


def _digest(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def render(report: Report, room: int = ROOM) -> str:
    """The page. Its policy lets the browser run this one script, and fetch nothing."""
    assets = files("beltrami.report") / "assets"
    parts = [(assets / "js" / f"{name}.js").read_text("utf-8") for name in _SCRIPTS]
    script = "\n".join(['(() => {"use strict";', *parts, "})();"])
    with threads():
        data = payload(report, room)
    panels = [(section, section.panel) for section in SECTIONS if section.panel]
    panels = [(s, p) for s, p in panels if report.sections[s.name].values or not p.optional]
    return template("page.html").render(
        report=report,
        panels=sorted(panels, key=lambda pair: pair[1].place),
        held=[column["name"] for column in data["columns"]],
        shortened=[column["name"] for column in data["columns"] if "shortened" in column],
        version=version("beltrami"),
        style=(assets / "page.css").read_text("utf-8"),
        # No "<" is left to end the script element that holds the data.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        script=script,
        digests=_digest(script),
    )
