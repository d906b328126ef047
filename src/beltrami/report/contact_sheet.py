"""Numbered pictures on one offline page, to look at while labelling them."""

import base64
import io
from pathlib import Path

from PIL import Image

from beltrami.formats.atomic import atomic
from beltrami.report.templates import template
from beltrami.runtime.arrays import Array


def write_contact_sheet(images: Array, numbers: Array, path: Path) -> None:
    """``images`` is as from ``ImageLayout.pictures``. Each gets its number above it."""
    pictures = zip(numbers.tolist(), map(_as_png, images), strict=True)
    page = template("contact_sheet.html").render(pictures=pictures)
    with atomic(path) as temporary:
        temporary.write_text(page, "utf-8")


def _as_png(image: Array) -> str:
    """In base 64. A picture with one channel is grey."""
    stream = io.BytesIO()
    Image.fromarray(image[..., 0] if image.shape[2] == 1 else image).save(stream, "PNG")
    return base64.b64encode(stream.getvalue()).decode()
