#!python
"""The wheel's `specnorm` command: runs the binary, which lies beside its libraries."""

import os
import sys

for folder in sys.path:
    binary = os.path.join(folder, "specnorm.scripts", "specnorm")
    if os.path.isfile(binary):
        os.execv(binary, [binary, *sys.argv[1:]])
print("error: the specnorm binary is missing; install the wheel again", file=sys.stderr)
sys.exit(2)
