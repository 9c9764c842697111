import sys

from guided_sr.cli import main

sys.exit(main())
