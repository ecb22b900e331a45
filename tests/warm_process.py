"""Run jobs in forks of a process that has done its imports, so that a job starts at once.

This process must never use Polars or Oxigraph itself: their threads would not survive a fork.
"""

import json
import os
import signal
import sys
import tempfile
import time
import traceback
from importlib import import_module
from itertools import count

PRELOADED = ("kb.base", "kb.load.transaction", "kb.text.corpus", "sklearn.feature_extraction.text")
LONGEST_JOB_SECONDS = 300


def work(job, output):
    os.setsid()
    os.chdir(job["folder"])
    os.dup2(output.fileno(), 1)
    os.dup2(output.fileno(), 2)
    signal.alarm(LONGEST_JOB_SECONDS)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    steps = count(1)

    def watch(event, _):
        if event in ("os.rename", "os.link") and next(steps) == job["kill_at_step"]:
            os.killpg(0, signal.SIGKILL)

    if "kill_at_step" in job:
        sys.addaudithook(watch)
    try:
        exec(job["code"], {"__name__": "job"})
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
            return 1
        return end.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def run(job):
    with tempfile.TemporaryFile() as output:
        started = time.monotonic()
        if not (child := os.fork()):
            status = work(job, output)
            sys.stdout.flush()
            os._exit(status)
        if "kill_after" in job:
            time.sleep(job["kill_after"])
            os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        output.seek(0)
        text = output.read().decode(errors="replace")
    return {"status": status, "output": text, "seconds": time.monotonic() - started}


if __name__ == "__main__":
    for module in PRELOADED:
        import_module(module)
    for request in sys.stdin:
        print(json.dumps(run(json.loads(request))), flush=True)
