"""Every feature at its usual size and at ten times that: CPU time, and the peak of memory.

    uv run benchmarks/growth.py [WORD...]   # only the cases whose names have one of the words

Each measurement has a new client process and a new server. POSIX only.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from contextlib import chdir
from unittest.mock import patch

from timing import served

# isort: split
import growth_features  # noqa: F401 (adds its cases)
from asktell.transport.private import memory_server
from cpu import cpu_seconds
from growth_cases import CASES


def measure(name, size):
    """CPU seconds, and the peak megabytes of this process and of the largest child."""
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        patch.dict(os.environ, ASKTELL_HOME=folder),  # where a slow `minimize` saves its run
        served(folder, *(["--http", 0] if "HTTP" in name else [])) as (client, _),
        memory_server() as private,  # started first, as a child inherits its parent's peak
    ):
        work = CASES[name][0](client, size)
        next(work)
        start = cpu_seconds()
        next(work, None)
        seconds = cpu_seconds() - start
        private.close()
    unit = 2**20 if sys.platform == "darwin" else 2**10
    processes = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    return [seconds] + [resource.getrusage(who).ru_maxrss / unit for who in processes]


def apart(name, size):
    return json.loads(subprocess.check_output([sys.executable, __file__, "--one", name, str(size)]))


if __name__ == "__main__" and sys.argv[1:2] == ["--one"]:
    print(json.dumps(measure(sys.argv[2], int(sys.argv[3]))))
elif __name__ == "__main__":
    print("| Work | Size | CPU s | CPU at ten times | Client MB | Server MB |")
    for name, (_, size) in CASES.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            small, large = apart(name, size), apart(name, 10 * size)
            cpu = f"{small[0]:.2f}, {large[0]:.2f}"
            client, server = (f"{small[i]:.0f}, {large[i]:.0f}" for i in (1, 2))
            growth = f"{large[0] / max(small[0], 0.01):.1f}×"
            cells = (name, f"{size:,}", cpu, growth, client, server)
            print("|", " | ".join(cells), "|", flush=True)
