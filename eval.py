"""The same as `guided-sr eval`."""

import sys

from guided_sr.cli import main

if __name__ == "__main__":
    sys.exit(main(["eval", *sys.argv[1:]]))
