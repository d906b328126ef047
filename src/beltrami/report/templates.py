"""The HTML templates, which escape every value so that the user's text stays text."""

import re

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from beltrami.report import wording

# A flag in a note, with its value if the note gives one.
_FLAG = re.compile(r"(?<![\w-])(--[a-z][a-z-]*(?: none| standard| use| carry| \d+x\d+)?)\b")


def template(name: str) -> Template:
    """The template of that file name in ``assets/`` or ``sections/``."""
    folders = [PackageLoader("beltrami.report", folder) for folder in ("assets", "sections")]
    environment = Environment(
        loader=ChoiceLoader(folders), autoescape=True, undefined=StrictUndefined
    )
    environment.filters.update(
        percent=wording.percent, score=wording.score, count="{:,}".format, flags_as_code=_with_code
    )
    return environment.get_template(name)


def _with_code(text: str) -> Markup:
    parts = _FLAG.split(text)  # Plain text and flags take turns.
    parts[1::2] = [Markup("<code>{}</code>").format(flag) for flag in parts[1::2]]
    return Markup().join(parts)
