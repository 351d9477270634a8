"""Ends a model that hangs, takes too much memory or floods its output."""

import os
import signal
import subprocess
import threading
import time
from contextlib import suppress

import psutil

from harness.core.limits import MAX_MODEL_OUTPUT_BYTES
from harness.runner.settings import WorkspaceSettings

_POLL_S = 0.05
_POLLS_PER_SCAN = 10  # looking for new processes costs far more than weighing the known ones
_KEPT_OUTPUT_BYTES = 1 << 16
_MOST_PROCESSES = 512


class Watchdog:
    def __init__(self, process: subprocess.Popen[bytes], limits: WorkspaceSettings) -> None:
        self.process, self.limits = process, limits
        self.cause: str | None = None
        """Why the model was ended, if it was."""
        self.output = b""
        """The end of what it printed."""
        self.peak_bytes = 0
        self.waiting_since: float | None = None
        self._family = [psutil.Process(process.pid)]
        self._stopped = threading.Event()
        self._threads = [
            threading.Thread(target=job, daemon=True) for job in (self._watch, self._drain)
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Kills the model and all that it started."""
        self._stopped.set()
        self._kill()
        self.process.wait()
        for thread in self._threads:
            thread.join(timeout=2)

    def _watch(self) -> None:
        polls = 0
        while not self._stopped.wait(_POLL_S):
            if polls % _POLLS_PER_SCAN == 0:
                self._scan()
            polls += 1
            self.peak_bytes = max(self.peak_bytes, sum(map(_resident_bytes, self._family)))
            since = self.waiting_since
            if self.peak_bytes > self.limits.memory_limit_gb * 2**30:
                self._end(
                    f"used more than the memory limit of {self.limits.memory_limit_gb:.3g} GB. If "
                    "it needs more, raise --memory-limit"
                )
            elif since and time.monotonic() - since > self.limits.time_limit_s:
                self._end(
                    f"gave no result within the time limit of {self.limits.time_limit_s:g} s. If "
                    "it is slow and does not hang, raise --time-limit"
                )
            elif len(self._family) > _MOST_PROCESSES:
                self._end(f"started more than the limit of {_MOST_PROCESSES} processes")
            elif self.process.poll() is not None:
                self._kill()  # its workers would keep the pipes open
                return

    def _drain(self) -> None:
        assert self.process.stdout
        total = 0
        with self.process.stdout as stream:
            while chunk := os.read(stream.fileno(), _KEPT_OUTPUT_BYTES):
                self.output = (self.output + chunk)[-_KEPT_OUTPUT_BYTES:]
                total += len(chunk)
                if total > MAX_MODEL_OUTPUT_BYTES:
                    self._end(
                        f"printed more than the output limit of {MAX_MODEL_OUTPUT_BYTES >> 20} "
                        "MB. Make it quieter"
                    )
                    return

    def _scan(self) -> None:
        with suppress(psutil.Error):
            living = [member for member in self._family if member.is_running()]
            children = self._family[0].children(recursive=True)
            self._family = list(dict.fromkeys([self._family[0], *living, *children]))

    def _end(self, cause: str) -> None:
        self.cause = self.cause or cause
        self._kill()

    def _kill(self) -> None:
        self._scan()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        for member in self._family:
            with suppress(psutil.Error):
                member.kill()


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0
