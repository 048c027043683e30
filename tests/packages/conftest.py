"""scripts/test-packages runs these, in environments that have the wheel. None imports it itself."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest


class Project:
    """A user's folder, with `work.py` in it, and a temporary folder of its own."""

    def __init__(self, folder):
        self.folder, self.temporary = folder / "my project", folder / "tmp"
        self.folder.mkdir()
        self.temporary.mkdir()
        shutil.copy(Path(__file__).with_name("work.py"), self.folder)
        (folder / "vendors").mkdir()
        shutil.copy("/etc/OpenCL/vendors/pocl.icd", folder / "vendors")
        # Nothing is activated, and there is no Rust.
        self.environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": os.environ["HOME"],
            "LANG": "C.UTF-8",
            "TMPDIR": str(self.temporary),
            "OCL_ICD_VENDORS": str(folder / "vendors"),
            "PYOPENCL_NO_CACHE": "1",
        }

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text).lstrip("\n"))

    def run(self, *command, status=0, **variables):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env={**self.environment, **variables},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def script(self, text, before=(), python=sys.executable, **options):
        """Runs it as app.py. Its own assertions count."""
        self.write("app.py", text)
        return self.run(*before, python, "app.py", **options)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def command():
    return Path(sys.executable).with_name("clweave")
