"""Shortlists of near vectors on a PyTorch device, in tiles that fit its memory."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import checkpoint, run_tiles

# The vectors stay on a GPU if they fit in this share of its free memory.
_VECTORS = 0.5
# The share for a block of scores, which `topk` needs several times over.
_SCORES = 0.05
# On the CPU, the bytes that stand in for free memory.
_CPU_BYTES = 2**29
# Vectors read from the host at a time.
_READ = 2**13


def _free_bytes(device: Any) -> int:
    return int(torch.cuda.mem_get_info(device)[0]) if device.type == "cuda" else _CPU_BYTES


def _exact_type(device: Any) -> Any:
    """float32, unless the caller has let its products round to TF32 or bfloat16.

    That setting is global and theirs, so it is left as it is, and found by its effect.
    """
    probe = torch.full((256, 256), 1 + 2.0**-20, dtype=torch.float32, device=device)
    product = probe @ torch.eye(256, dtype=torch.float32, device=device)
    return torch.float32 if torch.equal(product.float(), probe) else torch.float64


class Vectors:
    """``n`` float32 vectors that ``read`` gives by number. They stay on the device if they fit."""

    def __init__(self, read: Callable[[Array], Array], n: int, width: int, device: Any) -> None:
        self.read, self.device, self.free = read, device, _free_bytes(device)
        self.lock = threading.Lock()  # One tile on the device at a time bounds its memory.
        self.held: Any = None
        if 4 * n * width <= _VECTORS * self.free:
            held = torch.empty((n, width), dtype=torch.float32, device=device)

            def upload(start: int, stop: int) -> None:
                held[start:stop] = self._fetch(np.arange(start, stop))

            run_tiles(upload, n, _READ)
            self.held = held
        with torch.autocast(device.type, enabled=False):
            self.dtype = _exact_type(device)

    def _fetch(self, numbers: Array) -> Any:
        if self.held is None:
            return torch.from_numpy(self.read(numbers)).to(self.device)
        return self.held[torch.from_numpy(numbers.astype(np.int64)).to(self.device)]

    def lowest(
        self, queries: Array, among: Array, size: int, centre: Array | float = 0.0, slack: float = 0
    ) -> tuple[Array, Array]:
        """Each query's ``size`` lowest-scoring vectors ``among`` these, and the highest such score.

        The score is |q − x|² − slack · (|q|² + |x|²), with q and x measured from ``centre``.
        """
        step = max(size, int(_SCORES * self.free / 8 / (len(queries) + queries.shape[1])))
        with self.lock, torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            origin = torch.tensor(centre, dtype=self.dtype, device=self.device)
            left = torch.tensor(queries, dtype=self.dtype, device=self.device) - origin
            best = left[:, :0]
            places = torch.empty(best.shape, dtype=torch.int64, device=self.device)
            for start in range(0, len(among), step):
                right = self._fetch(among[start : start + step]).to(self.dtype) - origin
                scores = torch.addmm((1 - slack) * right.square().sum(1), left, right.T, alpha=-2)
                scores, found = scores.topk(min(size, len(right)), largest=False, sorted=False)
                best, places = torch.cat([best, scores], 1), torch.cat([places, found + start], 1)
                best, order = best.topk(min(size, best.shape[1]), largest=False)
                places = places.gather(1, order)
                checkpoint()
            highest = best[:, -1].double() + (1 - slack) * left.double().square().sum(1)
            return among[places.cpu().numpy()], highest.cpu().numpy()
