"""Every command that takes a table: from a file, through a pipe and through the Python API, small and large."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import print_table, run_line
from benchmarks.inputs import save_peaks, save_taxa

SIZES = {"peaks": {"small": 150, "large": 3_000}, "taxa": {"small": 170, "large": 1_700}}
STATUS = "--label status --case IBD"
# The API is timed from reading to result, on its second call, as in a notebook that has loaded its libraries.
API = """\
import sys, time
from ibdtool import *
status = Classes("status", ("IBD",))
for _ in range(2):
    start = time.perf_counter()
    table = read_table("{table}")
    {call}
print(f"seconds={{time.perf_counter() - start}}", file=sys.stderr)
"""


@dataclass(frozen=True)
class Use:
    kind: str
    command: str  # `{}` is the table
    call: str


COHORT, MODEL = "make_cohort(table, status)", 'load_model("model.joblib")'
USES = {
    "inspect; read_table": Use("taxa", "inspect {}", "pass"),
    "convert": Use("taxa", "convert {} -o out.tsv", 'write_table(table, "out.tsv")'),
    "merge": Use("taxa", "merge {} -o out.parquet", 'write_table(merge_tables([table]).table, "out.parquet")'),
    "simulate": Use("peaks", "simulate {} --label status", 'simulate(table, "status")'),
    "perturb": Use("peaks", "perturb {} --shift 0.2 --delete 100", "perturb(table, shift=0.2, delete=100)"),
    "perturb --grid, 3 repeats": Use(
        "peaks",
        f"perturb {{}} --grid {STATUS} --repeats 3 --train-size 80",
        f"robustness_grid({COHORT}, repeats=3, train_size=80)",
    ),
    "compare-replicates": Use(
        "peaks",
        "compare-replicates {} other.parquet",
        'compare_replicates(table, {"other": read_table("other.parquet")})',
    ),
    "train": Use("taxa", f"train {{}} {STATUS} -o model.joblib", f"train_model({COHORT})"),
    "predict": Use("taxa", "predict -m model.joblib {}", f"predict({MODEL}, table)"),
    "explain": Use("taxa", "explain -m model.joblib {}", f"explain({MODEL}, table)"),
    "loso": Use("taxa", f"loso {{}} {STATUS}", f"loso({COHORT})"),
    "evaluate, 1 repeat": Use("taxa", f"evaluate {{}} {STATUS} --repeats 1", f"cross_validate({COHORT}, repeats=1)"),
    "meta-da": Use("taxa", f"meta-da {{}} {STATUS}", "meta_analyse(table, status)"),
    "diversity": Use("taxa", f"diversity {{}} {STATUS}", "measure_diversity(table, status)"),
    "adjust-batch": Use("taxa", "adjust-batch {}", "adjust_batch(table)"),
}


def time_interfaces(folder: Path) -> None:
    rows: dict[str, dict[str, object]] = {name: {"seconds": name} for name in USES}
    for size in ("small", "large"):
        save_peaks(folder, SIZES["peaks"][size])
        save_taxa(folder, SIZES["taxa"][size])
        run_line(f"ibdtool perturb peaks{SIZES['peaks'][size]}.parquet --shift 0.2 -o other.parquet", folder)
        for name, use in USES.items():
            table = f"{use.kind}{SIZES[use.kind][size]}.parquet"
            lines = {
                "file": f"ibdtool {use.command.format(table)}",
                "pipe": f"cat {table} | ibdtool {use.command.format('-')}",
                "API": f"python -c {shlex.quote(API.format(table=table, call=use.call))}",
            }
            rows[name] |= {f"{size}, {way}": run_line(line, folder).seconds for way, line in lines.items()}
    print_table(list(rows.values()), 2)
