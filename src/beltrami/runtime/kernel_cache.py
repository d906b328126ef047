"""Keeps compiled kernels on disk, in place of Numba's own cache.

Numba's cache misses a change in any file but the kernel's own, and trusts what it reads. Here each
compiled kernel is one file that starts with a checksum of its machine code and of all that the code
was compiled from. A file that is out of date or damaged fails that check, and is replaced.
"""

import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import CompileResultCacheImpl, NullCache

from beltrami.runtime.fingerprints import describe, digest

_CHECKSUM_BYTES = hashlib.sha256().digest_size
# Hexadecimal digits that tell a kernel's variants apart in a file name. A clash only costs time.
_NAME_DIGITS = 12

#: What to call when a kernel has to be compiled, and there is a folder to keep it in.
on_miss: list[Callable[[], None]] = []


class KernelCache(NullCache):
    """The compiled variants of one function. Numba calls the two public methods."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options

    @cached_property
    def _store(self) -> Any:
        """Numba's choice of a writable folder, and its way to pack code; None without a folder."""
        try:
            return CompileResultCacheImpl(self._function)
        except RuntimeError:
            return None

    def _path(self, signature: Any, codegen: Any) -> Path:
        """One file for each signature, processor and Python, so that they do not evict another."""
        variant = describe((self._function, signature), None)
        tag = digest(variant, codegen.magic_tuple(), sys.implementation.cache_tag)[:_NAME_DIGITS]
        module = self._function.__module__.rpartition(".")[2]
        name = f"{module}.{self._function.__name__}.{tag}.nbc"
        return Path(self._store.locator.get_cache_path(), name)

    def _checksum(self, signature: Any, codegen: Any, code: bytes) -> bytes:
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        settings = self._options, numba.config.BOUNDSCHECK, int(numba.config.OPT)
        source = describe((self._function, signature), set())
        origin = digest(source, settings, versions, codegen.magic_tuple())
        return hashlib.sha256(origin.encode() + code).digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The kernel as compiled earlier from the same source, or None."""
        context.refresh()
        if self._store is None:
            return None
        content = b""
        with suppress(OSError):
            content = self._path(signature, context.codegen()).read_bytes()
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != self._checksum(signature, context.codegen(), code):
            for call in on_miss:
                call()
            return None
        return self._store.rebuild(context, pickle.loads(code))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Keep the kernel if the disk allows. Other processes see a whole file or none."""
        if self._store is None or not self._store.check_cachable(compiled):
            return
        code = serialize.dumps(self._store.reduce(compiled))
        path = self._path(signature, compiled.codegen)
        draft = path.with_suffix(f".{uuid.uuid4().hex[:_NAME_DIGITS]}.tmp")
        with suppress(OSError):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(self._checksum(signature, compiled.codegen, code) + code)
                os.replace(draft, path)
            finally:
                draft.unlink(missing_ok=True)
