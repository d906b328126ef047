"""Numbered pictures on one offline page, to look at while labelling them."""

from pathlib import Path

import numpy as np

from beltrami.formats.atomic import atomic
from beltrami.runtime.arrays import Array

# Pictures in a line, and the width of each on the page in pixels.
_ACROSS, _SHOWN = 10, 96


def write_contact_sheet(images: Array, numbers: Array, path: Path) -> None:
    """``images`` is (n, height, width, channels). Each gets its number above it."""
    import plotly.express as px

    n, height, width, channels = images.shape
    low, high = float(images.min()), float(images.max())
    top, tall, wide = -(-width // 3), height + -(-width // 3), width + -(-width // 8)
    sheet = np.full((-(-n // _ACROSS) * tall, _ACROSS * wide, channels), 255, np.uint8)
    captions = []
    for i, (image, number) in enumerate(zip(images, numbers.tolist(), strict=True)):
        y, x = i // _ACROSS * tall + top, i % _ACROSS * wide
        sheet[y : y + height, x : x + width] = (image - low) * (255 / (high - low or 1))
        place = {"x": x + (width - 1) / 2, "y": y - 0.5, "yanchor": "bottom", "showarrow": False}
        captions.append({"text": str(number), **place})
    figure = px.imshow(sheet.repeat(3 // channels, axis=2), binary_string=True)
    figure.update_xaxes(visible=False).update_yaxes(visible=False)
    figure.update_layout(
        title="Rows to label, by input_row",
        annotations=captions,
        width=_ACROSS * _SHOWN + 40,
        height=round(len(sheet) * _SHOWN / wide) + 80,
        margin={"l": 20, "r": 20, "t": 60, "b": 20},
    )
    with atomic(path) as temporary:
        figure.write_html(temporary, config={"staticPlot": True})
