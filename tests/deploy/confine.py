"""Runs a command as the compose file does: not root, with no capabilities, under a Docker seccomp profile.

    python confine.py PROFILE COMMAND...

The filter is compiled by libseccomp, as container runtimes compile it.
"""

import ctypes
import json
import os
import sys
from pathlib import Path

CLONE_NEWUSER = 0x10000000
IMAGE_USER = 10001
ALLOW, ERRNO = 0x7FFF0000, 0x00050000
COMPARISONS = {"SCMP_CMP_EQ": 4, "SCMP_CMP_MASKED_EQ": 7}


class Comparison(ctypes.Structure):
    _fields_ = (
        ("index", ctypes.c_uint),
        ("op", ctypes.c_int),
        ("value", ctypes.c_uint64),
        ("value_two", ctypes.c_uint64),
    )


def leave_root():
    """In a user namespace, root appears as the image's user and can still read the checkout."""
    assert ctypes.CDLL(None).unshare(CLONE_NEWUSER) == 0
    Path("/proc/self/setgroups").write_text("deny")
    for name in ("uid_map", "gid_map"):
        Path("/proc/self", name).write_text(f"{IMAGE_USER} 0 1")


def load_filter(profile):
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    assert profile["defaultAction"] == "SCMP_ACT_ERRNO"
    context = ctypes.c_void_p(library.seccomp_init(ERRNO | profile["defaultErrnoRet"]))
    for rule in profile["syscalls"]:
        assert rule["action"] == "SCMP_ACT_ALLOW"
        tests = [
            Comparison(arg["index"], COMPARISONS[arg["op"]], arg["value"], arg.get("valueTwo", 0))
            for arg in rule.get("args", [])
        ]
        array = (Comparison * len(tests))(*tests)
        for name in rule["names"]:
            # Runtimes skip the calls that this architecture or this libseccomp lacks.
            if (number := library.seccomp_syscall_resolve_name(name.encode())) >= 0:
                assert library.seccomp_rule_add_array(context, ALLOW, number, len(tests), array) == 0, name
    # This also sets no_new_privs.
    assert library.seccomp_load(context) == 0


if __name__ == "__main__":
    profile = json.loads(Path(sys.argv[1]).read_text())
    if os.geteuid() == 0:
        leave_root()
    load_filter(profile)
    os.execvp(sys.argv[2], sys.argv[2:])
