"""Keeps a throwaway workspace equal to a folder of packs, for as long as that is served."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from harness.core.workspace import SERVING_PACKS, home, scratch_workspace
from harness.shared_board.gathering import check_is_folder, files_in

_POLL_S = 2


@contextmanager
def following(folder: Path) -> Iterator[None]:
    """Within this, the workspace holds the folder's packs and nothing else."""
    check_is_folder(folder)
    with scratch_workspace():
        os.environ[SERVING_PACKS] = "1"
        root, stopped = home(), threading.Event()
        workspaces = (root / str(number) for number in count())

        def follow(seen: list[tuple[Path, int, int]]) -> None:
            older: list[Path] = []
            while not stopped.wait(_POLL_S):
                with suppress(FileNotFoundError):  # a pull is under way
                    if (now := _state(folder)) != seen:
                        seen, older = now, [*older, home()]
                        _fill(next(workspaces), folder)
                        if len(older) > 1:  # a page may still be reading the last one
                            shutil.rmtree(older.pop(0), ignore_errors=True)

        first = _state(folder)
        _fill(next(workspaces), folder)
        watcher = threading.Thread(target=follow, args=(first,), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            stopped.set()
            watcher.join()


def _state(folder: Path) -> list[tuple[Path, int, int]]:
    return [(file, (found := file.stat()).st_size, found.st_mtime_ns) for file in files_in(folder)]


def _fill(workspace: Path, folder: Path) -> None:
    """In another process, so that visitors see the old board until the new one is whole."""
    command = [sys.executable, "-m", "harness", "runs", "import", str(folder.resolve())]
    subprocess.run(command, env=os.environ | {"HARNESS_HOME": str(workspace)}, stdout=sys.stderr)
    os.environ["HARNESS_HOME"] = str(workspace)
