"""The entry point that `forestay install --runtime python` registers. It runs under `python -I -S`."""

import os
import site
import sys

if __name__ == "__main__":
    sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))
    # For the imports of a custom check. `.pth` files are not processed, because one can point into a project.
    sys.path += site.getsitepackages()
    from forestay._hook import main

    sys.exit(main(sys.argv[2:]))
