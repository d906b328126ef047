"""Refuses work that cannot fit in memory, before it starts."""

import psutil


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Raise ``MemoryError`` if ``what``, which needs ``n_bytes``, does not fit in free memory."""
    available = psutil.virtual_memory().available
    if n_bytes > available:
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is free. {remedy}"
        )
