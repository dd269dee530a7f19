"""Runs a command, and prints its wall time, peak memory and messages as JSON.

usage: python measure.py [--renderer] COMMAND...

With --renderer the memory is that of the largest of the command's Chromium renderers, and is known only on Linux.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

POLL_SECONDS = 0.1


def renderer_peak(root: int) -> int:
    peak, family = 0, [root]
    for pid in family:
        process = Path("/proc", str(pid))
        # A process may end while it is being read.
        with suppress(OSError, IndexError):
            for children in process.glob("task/*/children"):
                family.extend(map(int, children.read_text().split()))
            if b"--type=renderer" in (process / "cmdline").read_bytes():
                peak = max(peak, 1024 * int((process / "status").read_text().split("VmHWM:")[1].split()[0]))
    return peak


def main() -> None:
    watches_renderer = sys.argv[1] == "--renderer"
    command = sys.argv[1 + watches_renderer :]
    with tempfile.TemporaryFile() as messages:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=messages, stderr=messages)
        peak = 0
        while watches_renderer and process.poll() is None:
            peak = max(peak, renderer_peak(process.pid))
            time.sleep(POLL_SECONDS)
        if not watches_renderer:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        seconds = time.perf_counter() - start
        messages.seek(0)
        text = messages.read().decode(errors="replace")
    print(json.dumps({"status": process.returncode, "seconds": seconds, "peakBytes": peak, "messages": text[-2000:]}))


if __name__ == "__main__":
    main()
