import sys

from unspeckle.farm._program import main

if __name__ == "__main__":
    sys.exit(main())
