import io
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

from ibdtool.cli import main

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@dataclass
class Outcome:
    status: int
    raw: bytes
    stderr: str

    @property
    def stdout(self):
        return self.raw.decode()

    @property
    def frame(self):
        """The results on standard output."""
        return pd.read_csv(io.BytesIO(self.raw), sep="\t", dtype={"sample": str}, keep_default_na=False, na_values="")


class Stream(io.TextIOWrapper):
    def __init__(self, content=b"", terminal=False):
        super().__init__(io.BytesIO(content), encoding="utf-8", write_through=True)
        self.terminal = terminal

    def isatty(self):
        return self.terminal


@pytest.fixture(scope="session")
def run():
    """Run a command line in this process, and check its exit status (`status=None` allows any)."""

    def run(*arguments, stdin=b"", status=0, terminal=False):
        words = [str(argument) for argument in arguments]
        stdout, stderr = Stream(terminal=terminal), Stream()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", ["ibdtool", *words])
            patch.setattr(sys, "stdin", Stream(stdin, terminal=terminal and not stdin))
            patch.setattr(sys, "stdout", stdout)
            patch.setattr(sys, "stderr", stderr)
            patch.setenv("COLUMNS", "120")
            outcome = Outcome(main.run(words), stdout.buffer.getvalue(), stderr.buffer.getvalue().decode())
        assert status in (None, outcome.status), outcome.stderr
        return outcome

    return run


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples" / "data"


@pytest.fixture(scope="session")
def reference():
    """Read one of the R packages' outputs, such as `reference("input/counts.tsv", index_col=0)`."""
    return lambda name, **options: pd.read_csv(ROOT / "tests" / "reference" / name, sep="\t", **options)


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("IBDTOOL_REAL_DATA")
    if not folder:
        pytest.skip("set IBDTOOL_REAL_DATA to the folder of public cohorts to run this test")
    return Path(folder).resolve()


@pytest.fixture
def browser(tmp_path):
    """Open a report in headless Chromium, and give the document as the browser understood it."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("install Chromium to run this test")

    def browser(page, action="--dump-dom"):
        offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        profile = f"--user-data-dir={tmp_path / 'browser'}"
        command = [program, "--headless", "--disable-gpu", "--no-first-run", *offline, *as_root, profile, action]
        return subprocess.run([*command, page.as_uri()], capture_output=True, text=True, check=True, timeout=90).stdout

    return browser
