"""Rows that are pictures."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from beltrami.graph.kernels import dense
from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import run_tiles
from beltrami.tables.preparation import Prepared

# Blocks with a shorter side, or more than twice as long as wide, are more often series of readings.
_LEAST_SIDE = 8
# The most pixel values that are kept for thumbnails: several times what a page can hold.
_MOST_VALUES = 200_000_000
# Black and white are the least and the greatest value of this many pictures.
_JUDGED = 300
# In pictures, pixels one line apart correlate at least this well.
_SMOOTH = 0.5


@dataclass(frozen=True)
class ImageLayout:
    """The shape that a row is stored in, and the order of axes that makes it a picture."""

    stored: tuple[int, ...]
    axes: tuple[int, ...]

    def pictures(self, matrix: Any, rows: Array) -> Array:
        """(rows, height, width, 1 or 3 channels) shades of 0 to 255; coarser if they are huge."""
        width = matrix.shape[1]
        step = math.ceil(math.sqrt(len(rows) * width / _MOST_VALUES))

        def take(some: Array) -> Array:
            block = dense(matrix[some])
            images = block.reshape(-1, *self.stored).transpose(0, *(a + 1 for a in self.axes))
            return images[:, ::step, ::step, :3]

        judged = take(rows[sample(len(rows), _JUDGED, 0)])
        low, high = float(judged.min()), float(judged.max())
        shades = np.empty((len(rows), *judged.shape[1:]), np.uint8)

        def shade(start: int, stop: int) -> None:
            scaled = np.subtract(take(rows[start:stop]), low, dtype=np.result_type(judged, "f4"))
            scaled *= 255 / (high - low or 1)
            shades[start:stop] = np.rint(scaled.clip(0, 255, out=scaled), out=scaled)

        run_tiles(shade, len(rows), rows_per_tile(width))
        return shades


def parse_shape(shape: str | tuple[int, ...] | None) -> tuple[int, ...] | None:
    """The sides that a text such as "28x28", or a tuple, gives."""
    if shape is None:
        return None
    parts = re.split(r"\s*[x×,]\s*", shape.strip().lower()) if isinstance(shape, str) else shape
    sides = tuple(int(part) if str(part).isdecimal() else 0 for part in parts)
    if not (len(sides) in (2, 3) and all(sides) and _layout(sides, False)):
        raise ValueError(
            f"{option('image_shape')} is height x width, as in 28x28 or, in colour, 32x32x3; "
            f"not {shape!r}."
        )
    return sides


def _layout(sides: tuple[int, ...], transpose: bool) -> ImageLayout | None:
    """Channels may come last, as in most files, or first, as in PyTorch."""
    sides = (*sides, 1) if len(sides) == 2 else sides
    if len(sides) != 3 or not (sides[2] in (1, 3, 4) or sides[0] in (1, 3)):
        return None
    down, across, channel = (0, 1, 2) if sides[2] in (1, 3, 4) else (1, 2, 0)
    return ImageLayout(sides, (across, down, channel) if transpose else (down, across, channel))


def image_layout(
    prepared: Prepared, sides: tuple[int, ...] | None, transpose: bool
) -> ImageLayout | None:
    """The layout that was named, or that an array of pictures has by its own shape."""
    width, block = prepared.X.shape[1], prepared.table.block_shape
    if sides is not None and math.prod(sides) != width:
        raise ValueError(
            f"{option('image_shape', 'x'.join(map(str, sides)))} needs {math.prod(sides):,} "
            f"features in a row, and {prepared.table.name} has {width:,}. Correct it, or choose "
            f"with {option('columns')}."
        )
    layout = _layout(sides or block or (), transpose)
    if layout is not None and sides is None:
        short, long = sorted(layout.stored[axis] for axis in layout.axes[:2])
        layout = layout if short >= _LEAST_SIDE and long <= 2 * short else None
    if layout is None and transpose:
        raise ValueError(
            f"{option('transpose')} turns pictures. "
            f"Give their size too, as {option('image_shape', '28x28')}."
        )
    return layout


def image_hint(rows: Any) -> list[str]:
    """A note, if a sample of rows looks like square pictures."""
    side = math.isqrt(rows.shape[1])
    if side < _LEAST_SIDE or side * side != rows.shape[1] or sp.issparse(rows):
        return []
    centred = rows - rows.mean(axis=0)
    centred /= np.abs(centred).max() or 1.0
    # Covariance of each pixel with the one below it, and with one half a line away.
    below, aslant = (np.mean(centred[:, lag:] * centred[:, :-lag]) for lag in (side, side // 2))
    if below <= max(_SMOOTH * np.mean(centred**2), aslant):
        return []
    return [f"The rows look like pictures. To see them, pass --image-shape {side}x{side}."]
