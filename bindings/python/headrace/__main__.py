"""The `headrace` command, with Python hooks enabled."""

import sys

from headrace import _native


def main() -> int:
    try:
        return _native.cli(["headrace", *sys.argv[1:]])
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
