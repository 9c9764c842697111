"""The same as `guided-sr train`."""

import sys

from guided_sr.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
