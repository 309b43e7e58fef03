import sys

from tupa_fast.cli import main

sys.exit(main())
