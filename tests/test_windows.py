"""Everything that runs no model works without what Windows lacks."""

import subprocess
import sys

from tests.support import discs, write_masks

WITHOUT_POSIX = """
import fcntl, os, signal, subprocess, sys, warnings

import filelock, psutil  # these have code of their own for Windows


def fsync(descriptor, flags=fcntl.fcntl, real=os.fsync):
    assert flags(descriptor, 3) & os.O_ACCMODE, "Windows cannot flush a read-only handle"
    real(descriptor)


os.fsync = fsync
sys.modules.update(dict.fromkeys(["fcntl", "resource", "termios", "pty", "tty"]))
del os.fork, os.killpg, os.setsid, os.sched_getaffinity, signal.SIGKILL
# Windows reads text in its own code page, unless the encoding is named.
warnings.filterwarnings("error", category=EncodingWarning, module="harness|leaderboard")

from harness import cli

for command in sys.argv[1:]:
    sys.argv = ["harness", *command.split()]
    try:
        cli.main()
    except SystemExit as end:
        assert not end.code, command
import leaderboard.navigation
"""
COMMANDS = [
    "data add own --masks truth --splits 50/0/50",
    "data split own -o written",
    "eval a b -b own --trained-on own/train",
    "compare a b",
    "board",
    "show a",
    "export a -o scores.csv",
    "rescore --with all",
    "paper paper.toml",
    "report --paper paper.toml -o results",
    "verify results",
    "runs pack a -o a.zip",
    "runs import a.zip --as again",
    "remove again",
    "reported",
]


def test_the_commands_that_run_no_model(tmp_path):
    for shift, name in enumerate(["truth", "a", "b"]):
        write_masks(tmp_path / name, discs(24, shift))
    python = [sys.executable, "-X", "warn_default_encoding", "-c", WITHOUT_POSIX]
    done = subprocess.run([*python, *COMMANDS], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Verified" in done.stdout
