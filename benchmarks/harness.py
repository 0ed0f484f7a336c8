"""Times a job and its peer as whole processes, in turn, in one run."""

import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Job:
    """`ours` and `theirs` are shell lines, run in a scratch folder.

    They may use `ibdtool`, `python`, `$PEERS` (benchmarks/peers), `$EXAMPLES` and `$DATA` (IBDTOOL_REAL_DATA). A line
    that prints `seconds=N` last on standard error is timed by that figure instead: the Python API, without imports.
    """

    name: str
    ours: str
    peer: str = ""  # what `theirs` is, in a few words; empty where no peer runs here
    theirs: str = ""
    prepare: Callable[[Path], None] | None = None  # writes the inputs into the scratch folder, untimed
    runs: int = 3
    large: bool = False  # run only with --large


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float  # the peak of the largest process


def real_data() -> Path:
    if not os.environ.get("IBDTOOL_REAL_DATA"):
        sys.exit("Set IBDTOOL_REAL_DATA to the folder of public cohorts.")
    return Path(os.environ["IBDTOOL_REAL_DATA"]).resolve()


def run_line(line: str, folder: Path) -> Timing:
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PEERS": str(ROOT / "benchmarks" / "peers"),
        "EXAMPLES": str(ROOT / "examples" / "data"),
        "DATA": str(Path(os.environ.get("IBDTOOL_REAL_DATA", "")).resolve()),
    }
    # GNU time, because a child forked from this process would count this process's memory as its own.
    command = f"env time -f %M -o memory.txt bash -o pipefail -c {shlex.quote(line)}"
    start = time.perf_counter()
    done = subprocess.run(
        command, shell=True, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 3):
        raise RuntimeError(f"{line}\n{done.stderr[-2000:]}")
    last = done.stderr.strip().rpartition("\n")[2]
    if last.startswith("seconds="):
        seconds = float(last.removeprefix("seconds="))
    return Timing(seconds, int((folder / "memory.txt").read_text().split()[-1]) / 1024)


def measure(job: Job, folder: Path) -> list[Timing]:
    """The median time and largest memory of ours, then of the peer if there is one."""
    if job.prepare:
        job.prepare(folder)
    lines = [line for line in (job.ours, job.theirs) if line]
    rounds = [[run_line(line, folder) for line in lines] for _ in range(job.runs)]
    return [
        Timing(statistics.median(run.seconds for run in side), max(run.megabytes for run in side))
        for side in zip(*rounds, strict=True)
    ]


def print_table(rows: list[dict[str, object]], digits: int = 3) -> None:
    """Rows as a Markdown table, for the manual."""
    lines = [rows[0], ["---"] * len(rows[0])]
    lines += [[f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row.values()] for row in rows]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n", flush=True)
