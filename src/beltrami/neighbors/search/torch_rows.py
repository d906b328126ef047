"""The points on a PyTorch device: exactly, and rounded to half precision for quick products."""

import copy
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, Self, TypeAlias

import numpy as np
import torch

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.search.sketch import KEPT_SQUARE, Sketch
from beltrami.neighbors.spaces.dense import CLIP, DenseSpace
from beltrami.runtime.arrays import Array
from beltrami.runtime.devices import free_bytes
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import run_tiles

Tensor: TypeAlias = Any

# The share of the free memory that the points may take. The rest is for the tiles.
_HELD = 0.6
# Numbers in a tile's largest tensor on a GPU: enough to hide the launches.
_CUDA_TILE = 2**28
# The same on a CPU: few enough to stay in the cache.
_CPU_TILE = 2**20
# Free bytes for each such number. A tile's tensors take about a quarter of that.
_TILE_BYTES = 128
# Numbers that a thread sends to the device at a time: few enough to stay in its cache.
_UPLOAD = 2**20
# Half-precision rows are drawn in to this many typical lengths, so that their squares fit.
_RADIUS = 128.0
# Tensor cores run at full speed on matrices whose sides are multiples of this.
_ALIGN = 64


def aligned(count: float) -> int:
    return _ALIGN * math.ceil(count / _ALIGN)


class DeviceRows:
    """The rounded points stay on the device if they fit, and then the exact ones too.

    What does not fit is read from the host when it is asked for. ``size`` is how many numbers a
    tile's largest tensor may hold.
    """

    def __init__(self, space: DenseSpace, device: Any) -> None:
        self.space, self.device, free = space, device, free_bytes(device)
        self.width = space.rows.shape[1]
        self.size = int(min(_CUDA_TILE if device.type == "cuda" else _CPU_TILE, free / _TILE_BYTES))
        self._launcher = ThreadPoolExecutor(1, thread_name_prefix="beltrami-device")
        # Each thread has its own current stream, and all must queue their work on the caller's.
        self._stream = torch.cuda.current_stream(device) if device.type == "cuda" else None

        few = space.take(sample(len(space), 256, 0))
        centre = np.median(few, axis=0)
        self.scale = 1 / (float(np.median(np.linalg.norm(few - centre, axis=1))) or 1.0)
        self._centre = self.sent(centre)

        self._places = torch.arange(len(space), device=device)
        self._rounded = self._exact = None
        first, padded = self.sent(space.read(np.arange(1))), aligned(self.width + 2)
        spare_bytes = _HELD * free / len(space) - 2 * padded
        if spare_bytes > first.nbytes:
            self._exact = self._uploaded(first.dtype)
        if spare_bytes > 0:
            rounded = torch.empty((len(space), padded), dtype=torch.half, device=device)
            step = rows_per_tile(4 * padded, self.size)
            for points, out in zip(self._places.split(step), rounded.split(step), strict=True):
                out.copy_(self.operands(points, torch.half))
            self._rounded = rounded

    @property
    def holds_rounded(self) -> bool:
        return self._rounded is not None

    @property
    def holds_exact(self) -> bool:
        return self._exact is not None

    def renumbered(self, space: DenseSpace) -> Self:
        """Some or all of the same points, numbered as in ``space``."""
        point_of = np.empty(int(self.space.origin.max()) + 1, np.int64)
        point_of[self.space.origin] = np.arange(len(self.space))
        other = copy.copy(self)
        other.space, other._places = space, self._places[self.sent(point_of[space.origin])]
        return other

    def run(self, work: Callable[[], Sequence[Tensor]]) -> list[Array]:
        """The results of ``work``, on the host.

        One thread queues all work, which bounds the device's memory: cuBLAS keeps a workspace for
        each thread that calls it. The callers wait for the results, so that it keeps the GPU busy.
        """

        def launch() -> tuple[list[Tensor], Any]:
            if self._stream is None:
                return list(work()), None
            with torch.cuda.stream(self._stream):
                results = [result.to("cpu", non_blocking=True) for result in work()]
                return results, self._stream.record_event(torch.cuda.Event(blocking=True))

        results, done = self._launcher.submit(copy_context().run, launch).result()
        if done is not None:
            done.synchronize()
        return [result.numpy() for result in results]

    def sent(self, array: Array) -> Tensor:
        """A copy on the device, made without a wait."""
        return self._staged(array).to(self.device, non_blocking=True)

    def _staged(self, array: Array) -> Tensor:
        """A copy in memory that a GPU can read by itself."""
        dtype, pinned = getattr(torch, array.dtype.name), self._stream is not None
        tensor = torch.empty(array.shape, dtype=dtype, device="cpu", pin_memory=pinned)
        tensor.numpy()[...] = array  # PyTorch's own copy would start a team of threads for each.
        return tensor

    def _uploaded(self, dtype: Any) -> Tensor:
        rows = torch.empty((len(self.space), self.width), dtype=dtype, device=self.device)

        def send(start: int, stop: int) -> None:
            block = self._staged(self.space.read(np.arange(start, stop)))
            with torch.cuda.stream(self._stream):
                rows[start:stop] = block

        run_tiles(send, len(rows), rows_per_tile(self.width, _UPLOAD))
        return rows

    def exact(self, points: Tensor) -> Tensor:
        """These points' rows, in the type that they are stored in."""
        if self._exact is None:
            return self.sent(self.space.read(points.cpu().numpy()))
        return self._exact.index_select(0, self._places.index_select(0, points))

    def operands(self, points: Tensor, dtype: Any) -> Tensor:
        """These points ``as_operands``."""
        if self._rounded is None or dtype != torch.half:
            return self.as_operands(self.exact(points), dtype)
        return self._rounded.index_select(0, self._places.index_select(0, points))

    def as_operands(self, rows: Tensor, dtype: Any) -> Tensor:
        """Each row, centred and scaled; half its squared length, as two numbers to add; and zeros.

        Far rows are drawn in. That lengthens no distance, so no near point is lost by it.
        """
        width = self.width
        moved = (rows - self._centre).mul_(self.scale).clamp_(-CLIP, CLIP)
        if dtype == torch.half:
            moved /= (torch.linalg.vector_norm(moved, dim=1, keepdim=True) / _RADIUS).clamp_(min=1)
        out = torch.zeros((len(rows), aligned(width + 2)), dtype=dtype, device=self.device)
        out[:, :width] = moved
        half_square = torch.linalg.vector_norm(out, dim=1, dtype=torch.double).square_().div_(2)
        out[:, width] = half_square
        out[:, width + 1] = half_square - out[:, width]
        return out

    def sketcher(self, sketch: Sketch) -> Callable[[int, int], Array]:
        """The twin of ``Sketch.of_queries``, for the points from a start to a stop."""
        centre, axes = self.sent(sketch.centre), self.sent(sketch.axes).double()

        def sketches(start: int, stop: int) -> list[Tensor]:
            rows = self.exact(torch.arange(start, stop, device=self.device))
            rows = (rows - centre).mul_(sketch.scale).clamp_(-CLIP, CLIP)
            kept = rows @ axes
            missed = KEPT_SQUARE * rows.square_().sum(1) - kept.square().sum(1)
            return [torch.cat([kept, missed.clamp_(min=0).sqrt_()[:, None]], 1).float()]

        return lambda start, stop: self.run(lambda: sketches(start, stop))[0]
