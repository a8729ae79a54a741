"""Print the table of benchmarks, or the parts of it named on the command line."""

import sys

from benchmarks.comparisons import comparisons, width
from benchmarks.functions import auc, functions
from benchmarks.runs import scale, startup, stored, trained
from benchmarks.shapes import embedded, served, shapes
from benchmarks.timing import HEADER

PROCESSES = (startup, stored, trained, scale, shapes, embedded, served)
PARTS = {part.__name__: part for part in (*PROCESSES, auc, comparisons, functions, width)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"No such part: {', '.join(unknown)}. Choose from: {', '.join(PARTS)}.")
    print(HEADER)
    # Whole processes go first: a child's peak memory starts from that of this process.
    for name in (name for name in PARTS if name in (sys.argv[1:] or PARTS)):
        for line in PARTS[name]():
            print(line, flush=True)
