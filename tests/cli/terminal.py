"""Runs a program on a pseudo-terminal, and relays that to this script's own standard input and output.

Standard error gets two lines: the program's process id and, once it has ended, its exit code and the terminal's mode.
"""

import fcntl
import json
import os
import select
import struct
import subprocess
import sys
import termios

ours, theirs = os.openpty()
fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 100, 0, 0))
mode = termios.tcgetattr(theirs)
child = subprocess.Popen(
    sys.argv[1:],
    stdin=theirs,
    stdout=theirs,
    stderr=theirs,
    start_new_session=True,
    preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
)
print(child.pid, file=sys.stderr, flush=True)

sources = [0, ours]
while (ready := select.select(sources, [], [], 0.05)[0]) or child.poll() is None:
    if ours in ready:
        sys.stdout.buffer.write(os.read(ours, 65536))
        sys.stdout.buffer.flush()
    if 0 in ready:
        if keys := os.read(0, 65536):
            os.write(ours, keys)
        else:
            sources.remove(0)
            child.terminate()

print(json.dumps({"code": child.returncode, "isRestored": termios.tcgetattr(ours) == mode}), file=sys.stderr)
