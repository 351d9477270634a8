"""Isolation by Landlock and seccomp, which need no privileges, for hosts without bubblewrap.

As a script, it restricts itself and then becomes the command. It needs only the standard library.

    python landlock.py read:PATH list:FOLDER write:PATH ... -- COMMAND...
"""

import ctypes
import errno
import os
import platform
import socket
import stat
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_NO_NEW_PRIVILEGES, _SET_SECCOMP = 38, 22

# The architecture's code and its number for `socket`, then the calls that are forbidden: connect
# and io_uring_setup, which reach other programs, and setpgid and setsid, which escape being killed.
_SYSTEM_CALLS = {
    "x86_64": (0xC000003E, 41, [42, 425, 109, 112]),
    "aarch64": (0xC00000B7, 198, [203, 425, 154, 157]),
}


def version() -> int:
    """Of the kernel's Landlock; 0 where it cannot be used."""
    if sys.platform != "linux" or platform.machine() not in _SYSTEM_CALLS:
        return 0
    return max(ctypes.CDLL(None).syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1), 0)


def _call(function: str, *arguments: int | bytes) -> int:
    wide = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result = getattr(ctypes.CDLL(None, use_errno=True), function)(*wide)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function} failed while isolating the model")
    return result


def _restrict_files(rules: list[str]) -> None:
    everything = (1 << 12 + min(version(), 3)) - 1  # each of the first versions added one right
    rights = {"read": _EXECUTE | _READ_FILE | _READ_FOLDER, "list": _READ_FOLDER}
    scopes = 3 if version() >= 6 else 0  # no signals and no abstract sockets to the outside
    attributes = struct.pack("QQQ", everything, 0, scopes)
    ruleset = _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for kind, _, path in (rule.partition(":") for rule in rules):
        descriptor, allowed = os.open(path, os.O_PATH), rights.get(kind, everything)
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            allowed &= _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
        _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, descriptor), 0)
        os.close(descriptor)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _restrict_calls() -> None:
    architecture, socket_call, forbidden = _SYSTEM_CALLS[platform.machine()]
    load, if_equal, if_at_least, finish = 0x20, 0x15, 0x35, 0x06
    allow, deny = (finish, 0, 0, 0x7FFF0000), (finish, 0, 0, 0x50000 | errno.EPERM)
    # An instruction is an operation, how many to skip if true and if false, and a value.
    program = [(load, 0, 0, 4), (if_equal, 1, 0, architecture), deny]
    program += [(load, 0, 0, 0), (if_at_least, 0, 1, 1 << 30), deny]  # the x32 numbers
    for number in forbidden:
        program += [(if_equal, 0, 1, number), deny]
    program += [(if_equal, 1, 0, socket_call), allow]
    program += [(load, 0, 0, 16), (if_equal, 0, 1, socket.AF_UNIX), allow, deny]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    _call("prctl", _SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)


def main(arguments: list[str]) -> None:
    end = arguments.index("--")
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _restrict_files(arguments[:end])
    _restrict_calls()
    _call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))  # in a container we may be root
    os.execv(arguments[end + 1], arguments[end + 1 :])


if __name__ == "__main__":
    main(sys.argv[1:])
