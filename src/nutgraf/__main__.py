"""The entry point of `python -m nutgraf`."""

import sys

from nutgraf.cli import main

sys.exit(main())
