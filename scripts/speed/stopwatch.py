"""Runs a command, then writes its seconds and its peak memory in kB to standard error."""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:])
    seconds = time.perf_counter() - start
    peak_kb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"\n{seconds} {peak_kb}", file=sys.stderr)
    sys.exit(status)
