"""``python -m sidemetric``."""

import sys

from sidemetric._cli import main

sys.exit(main())
