"""scripts/install-openblas, with stand-ins for the system's programs."""

import shutil
import subprocess

import pytest


@pytest.mark.parametrize(
    ("found", "installs"), [("/usr/lib64/libopenblas.so", False), ("libopenblas.so", True)]
)
def test_fedora_needs_no_pc_file(project, tmp_path, found, installs):
    programs = {"pkg-config": "exit 1", "cc": f"echo {found}", "id": "echo 0", "dnf": 'echo "$@"'}
    for name, body in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    command = [shutil.which("bash"), project / "scripts/install-openblas"]
    output = subprocess.check_output(command, env={"PATH": str(tmp_path)}, text=True)
    assert ("openblas-devel" in output) == installs
