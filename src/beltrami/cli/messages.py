"""What the commands say. All of it goes to standard error, which leaves the output for tables."""

import sys


def note(*messages: str) -> None:
    """Print each message on one line, with no control characters for a terminal to obey."""
    for message in messages:
        line = "".join(c if c.isprintable() else " " for c in " ".join(message.splitlines()))
        print(line, file=sys.stderr, flush=True)
