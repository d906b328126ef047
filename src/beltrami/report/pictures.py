"""Image rows as thumbnails, as fine as the page has room for."""

import math
from itertools import count

import numpy as np

from beltrami.report.packing import Packed, pack_array, size_of
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import run_tiles

# No thumbnail is shown much larger than this many pixels a side.
_LARGEST = 64
# The most pixel values that a phone's browser is asked to hold.
_MOST_VALUES = 120_000_000
# Numbers of shades to try before giving up resolution. Sixteen look almost like 256.
_SHADES = (256, 32, 16, 8)
# Each quality is tried on this many thumbnails, enough to estimate the size of all.
_TRIAL = 300
# Thumbnails are compressed in blocks of this many, so that threads can share the work.
_BLOCK = 2048


def _reduced(images: Array, step: int) -> Array:
    """The mean of each square of ``step`` × ``step`` pixels."""
    if step == 1:
        return images
    for axis in (1, 2):
        starts = np.arange(0, images.shape[axis], step)
        sizes = np.diff(starts, append=images.shape[axis]).reshape(-1, *[1] * (3 - axis))
        images = np.add.reduceat(images, starts, axis, np.float64) / sizes
    return images


def _packed(images: Array, step: int, shades: int) -> Packed:
    """Each line of pixels is stored as its difference from the line above, which is small.

    This is the idea of PNG. Pillow's PNGs of MNIST take twice as long and a fifth more of the page.
    """
    levels = np.rint(_reduced(images, step) * np.float32((shades - 1) / 255)).astype(np.uint8)
    return pack_array(np.diff(levels, axis=1, prepend=np.uint8(0)) & np.uint8(shades - 1))


def pack_pictures(images: Array, room: int) -> Packed:
    """``images`` is as from ``ImageLayout.pictures``. The result takes ``room`` bytes or so."""
    n, height, width, channels = images.shape
    trial = images[sample(n, _TRIAL, 0)]

    def fits(step: int, shades: int) -> bool:
        size = size_of(_packed(trial, step, shades)) * n / len(trial)
        small = size <= room and images.size / step**2 <= _MOST_VALUES
        return small or step >= max(height, width)

    steps = count(math.ceil(max(height, width) / _LARGEST))
    step, shades = next((a, b) for a in steps for b in _SHADES if fits(a, b))
    return {
        "height": math.ceil(height / step),
        "width": math.ceil(width / step),
        "channels": channels,
        "shades": shades,
        "blocks": run_tiles(lambda a, b: _packed(images[a:b], step, shades), n, _BLOCK),
    }
