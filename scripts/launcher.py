#!python
"""The wheel's `specnorm` command: runs the binary, which lies beside its libraries."""

import os
import sys

prefix = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
packages = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
for folder in (prefix, os.path.join(prefix, packages), *sys.path):
    binary = os.path.join(folder, "specnorm.scripts", "specnorm")
    if os.path.isfile(binary):
        os.execv(binary, [binary, *sys.argv[1:]])
print("error: specnorm.scripts is not on Python's path; add its folder to PYTHONPATH", file=sys.stderr)
sys.exit(2)
