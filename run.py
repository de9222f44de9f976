"""Runs an experiment: python run.py --config=configs/nas_cpds.py"""

import sys

from jtc.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
