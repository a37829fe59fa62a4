"""`python -m roomfix`."""

import sys

from roomfix.cli.main import main

sys.exit(main())
