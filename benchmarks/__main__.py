"""The sweep: python -m benchmarks [--large] [WORD…] prints a Markdown row for each job whose name has a WORD."""

import argparse
import compileall
import os
import pkgutil
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import jobs
from benchmarks.harness import ROOT, measure

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("words", nargs="*")
parser.add_argument("--large", action="store_true", help="run the jobs at ten times the usual size instead")
options = parser.parse_args()

compileall.compile_dir(ROOT / "ibdtool", quiet=1)  # as pip does for the peers' libraries
print("| job | ibdtool, s | memory, MB | peer | peer, s | peer's memory, MB | times faster |")
print("| --- | ---: | ---: | --- | ---: | ---: | ---: |")
with TemporaryDirectory() as scratch:
    for module in pkgutil.iter_modules(jobs.__path__):
        for job in import_module(f"benchmarks.jobs.{module.name}").JOBS:
            if job.large != options.large or not any(word in job.name for word in options.words or [""]):
                continue
            if "$DATA" in job.ours + job.theirs and not os.environ.get("IBDTOOL_REAL_DATA"):
                print(f"| {job.name} | skipped: set IBDTOOL_REAL_DATA | | | | | |")
                continue
            ours, *peer = measure(job, Path(scratch))
            versus = "none | | |"
            for theirs in peer:
                versus = (
                    f"{job.peer} | {theirs.seconds:.2f} | {theirs.megabytes:,.0f} | {theirs.seconds / ours.seconds:.1f}"
                )
            print(f"| {job.name} | {ours.seconds:.2f} | {ours.megabytes:,.0f} | {versus} |", flush=True)
