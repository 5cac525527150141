import os
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(PROJECT / "scripts"))


@pytest.fixture(scope="session")
def project():
    return PROJECT


@pytest.fixture(scope="session")
def binary():
    return PROJECT / "target" / "release" / "specnorm"


@pytest.fixture
def specnorm(tmp_path, monkeypatch):
    """Runs the release binary in an empty folder, and returns its standard output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(PROJECT / "target" / "release"), prepend=os.pathsep)

    def run(*arguments):
        return subprocess.run(["specnorm", *map(str, arguments)], check=True, stdout=subprocess.PIPE).stdout

    return run
