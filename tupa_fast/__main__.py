"""`python -m tupa_fast`, which is the same as `tupa-fast`."""

import sys

from tupa_fast.cli import main

sys.exit(main())
