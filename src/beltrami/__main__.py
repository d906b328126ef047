"""``python -m beltrami`` is the ``beltrami`` command."""

import sys

from beltrami.cli import main

sys.exit(main())
