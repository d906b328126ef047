import signal

import pytest


@pytest.fixture
def ctrl_c():
    """Let SIGINT raise KeyboardInterrupt, also in a background job, which ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
