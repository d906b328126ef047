"""The report as one HTML file that needs no network."""

import base64
import hashlib
import json
import re
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from beltrami.report import wording
from beltrami.report.payload import ROOM, payload
from beltrami.report.results import Report
from beltrami.runtime.threads import threads

# Each script uses only those before it, until ``main`` starts them all.
_SCRIPTS = (
    *("dom", "unpack", "table", "state", "pictures", "colours", "raster", "camera", "overlay"),
    *("view", "pointer", "gallery", "legend", "rows", "selection", "downloads", "charts", "main"),
)
_FLAG = re.compile(r"(?<![\w-])(--[a-z][a-z-]*(?: none| standard| \d+x\d+)?)")


def _digest(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def render(report: Report, room: int = ROOM) -> str:
    """The page. Its policy lets the browser run these two scripts, and fetch nothing."""
    assets = files("beltrami.report") / "assets"
    parts = [(assets / "js" / f"{name}.js").read_text("utf-8") for name in _SCRIPTS]
    script = "\n".join(['(() => {"use strict";', *parts, "})();"])
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    with threads():
        data = payload(report, room)
    environment = Environment(
        loader=PackageLoader("beltrami.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.filters.update(percent=wording.percent, score=wording.score, count="{:,}".format)
    environment.filters.update(at_flags=_FLAG.split)
    return environment.get_template("page.html").render(
        report=report,
        contrast=wording.contrast,
        charts=data["charts"],
        held=[column["name"] for column in data["columns"]],
        shortened=[column["name"] for column in data["columns"] if "shortened" in column],
        version=version("beltrami"),
        style=(assets / "page.css").read_text("utf-8"),
        # No "<" is left to end the script element that holds the data.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        script=script,
        plotly=plotly,
        digests=f"{_digest(script)} {_digest(plotly)}",
    )
