"""Runs a command with clone3 answering ENOSYS, as Docker's default profile has it."""

import ctypes
import errno
import os
import struct
import sys

SYS_CLONE3 = 435
LOAD_NUMBER, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
FAIL_WITH, ALLOW = 0x00050000, 0x7FFF0000
PR_SET_SECCOMP, SECCOMP_MODE_FILTER = 22, 2

steps = [
    (LOAD_NUMBER, 0, 0, 0),
    (JUMP_IF_EQUAL, 0, 1, SYS_CLONE3),
    (RETURN, 0, 0, FAIL_WITH | errno.ENOSYS),
    (RETURN, 0, 0, ALLOW),
]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
program = struct.pack("HP", len(steps), ctypes.addressof(code))
if ctypes.CDLL(None).prctl(PR_SET_SECCOMP, ctypes.c_ulong(SECCOMP_MODE_FILTER), program) != 0:
    sys.exit("cannot install the filter")
os.execvp(sys.argv[1], sys.argv[1:])
