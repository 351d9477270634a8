"""Starts a model's process, feeds it images, and reads its outputs, trusting none of them."""

import json
import math
import os
import re
import signal
import statistics
import subprocess
import threading
import time
from collections.abc import Generator, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from harness.core.errors import HarnessError
from harness.core.hashing import hash_json
from harness.core.limits import MAX_PIXELS
from harness.core.log import note
from harness.core.workspace import home, write_atomically
from harness.runner import child, sandbox
from harness.runner.child.messages import Input, send
from harness.runner.consent import must_isolate
from harness.runner.gpus import expected_gpu
from harness.runner.interpreter import interpreter, search_paths
from harness.runner.settings import RunSettings
from harness.runner.watchdog import Watchdog
from harness.submission.loading import Submission
from harness.submission.manifest import Model

_CHILD = Path(child.__file__).resolve().parent
_ENVIRONMENT = {
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONFAULTHANDLER": "1",  # a crash then prints where it happened
    "PYTHONUNBUFFERED": "1",
    # Lets glibc reuse activations' memory, instead of mapping and zeroing it for every layer.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**31),
}
_DOWNLOAD = re.compile(
    r"LocalEntryNotFound|OfflineMode|URLError|gaierror|ConnectError|NameResolution|Network is "
    r"unreachable"
)
_FACTS = {
    "device": str,
    "precision": str,
    "parameters": int,
    "gmacs": float,
    "input_size": list,
    "libraries": dict,
}


class UntrainedModel(HarnessError):
    pass


def model_spec(
    submission: Submission, weights: Path | None = None, device: str = "auto"
) -> dict[str, Any]:
    """What `child` needs to build and run the model."""
    return submission.model.model_dump(mode="json") | {
        "folders": [str(folder) for folder in submission.code_folders],
        "weights": weights and str(weights),
        "device": device,
        "kind": submission.model.kind,
    }


class ModelProcess:
    """It starts when it is first given images, and runs until it is closed or fails."""

    def __init__(self, submission: Submission, weights: Path | None, settings: RunSettings) -> None:
        self.submission, self.weights, self.settings = submission, weights, settings
        self.facts: Any = {}
        """For the run's provenance; complete once every output has been read."""
        self.output_names: list[str] = []
        """What `select` can choose among."""
        self._stack = ExitStack()
        self._running: tuple[IO[bytes], IO[bytes], Watchdog] | None = None

    def outputs(
        self, images: Iterable[Input], count: int, model: Model
    ) -> Generator[np.ndarray, None, None]:
        """The output for each image. Closing the iterator early ends the process.

        `model` may differ from the submission's in how inputs and outputs are processed.
        """
        try:
            is_new = self._running is None
            requests, replies, watchdog = self._running = self._running or self._start(self._stack)
            troubles: list[BaseException] = []
            changes = model.model_dump(mode="json", exclude={"weights"})
            arguments = (requests, [self._spec, changes] if is_new else [changes], images, troubles)
            threading.Thread(target=self._feed, args=arguments, daemon=True).start()
            if is_new:
                self._announce(self._receive(replies, watchdog, troubles, "facts")["facts"])
            seconds = []
            for _ in range(count):
                reply = self._receive(replies, watchdog, troubles, "array")
                seconds.append(reply["seconds"])
                yield reply["array"]
            said = self._receive(replies, watchdog, troubles, "facts")["facts"]
        except BaseException:
            self.close()
            raise
        self.facts |= {k: said[k] for k, kind in _FACTS.items() if isinstance(said.get(k), kind)}
        self.facts["peak_memory_mb"] = watchdog.peak_bytes >> 20
        if not self.settings.shares_gpu:
            self.facts["latency_ms"] = 1000 * statistics.median(seconds)
        if isinstance(said.get("outputs"), list):
            self.output_names = list(map(str, said["outputs"]))

    def _announce(self, said: dict[str, Any]) -> None:
        device = (
            f"{said['device']!s:.80}" if "device" in said else "the device that its code chooses"
        )
        manner = "isolated" if self.facts["isolated"] else "not isolated"
        note(f"Running {self.submission.manifest.name} on {device}, {manner}.")

    def close(self) -> None:
        self._running = None
        with suppress(BrokenPipeError):
            self._stack.close()

    def _start(self, stack: ExitStack) -> tuple[IO[bytes], IO[bytes], Watchdog]:
        if os.name == "nt":
            raise HarnessError(
                "Running a model needs Linux, macOS or WSL2. On Windows, save its predictions and "
                "evaluate those, or pass the model itself to `harness.evaluate` in Python."
            )
        limits = self.settings.limits()
        self.facts["isolated"] = must_isolate(self.submission, self.settings)
        (their_requests, requests), (replies, their_replies) = _pipe(), _pipe()
        their_lifeline, lifeline = os.pipe()
        stack.callback(os.close, lifeline)
        theirs = (their_requests, their_replies, their_lifeline)
        submission, script = self.submission, _CHILD / "start.py"
        command = [str(interpreter(submission)), str(script), *map(str, theirs)]
        launch = sandbox.Launch(
            command, {**os.environ, **search_paths(), **_ENVIRONMENT}, self.weights
        )
        if self.facts["isolated"]:
            plain = sandbox.Launch(command, _ENVIRONMENT, self.weights)
            launch = stack.enter_context(sandbox.isolated(plain, submission))
        self._spec = model_spec(submission, launch.weights, self.settings.device) | {
            "isolated": self.facts["isolated"],
            "gpu": expected_gpu(self.settings.device),
        }
        process = subprocess.Popen(
            launch.command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=theirs,
            cwd=submission.folder,
            env=launch.environment,
            start_new_session=True,
        )
        for descriptor in theirs:
            os.close(descriptor)
        watchdog = Watchdog(process, limits)
        sink = stack.enter_context(os.fdopen(requests, "wb"))
        stack.callback(watchdog.stop)  # first, so that no write to the model is left waiting
        return sink, stack.enter_context(os.fdopen(replies, "rb")), watchdog

    def _feed(
        self,
        requests: IO[bytes],
        preamble: list[dict[str, Any]],
        images: Iterable[Input],
        troubles: list[BaseException],
    ) -> None:
        with suppress(BrokenPipeError, ValueError):  # the model has ended, and the pipe is closed
            try:
                for message in preamble:
                    send(requests, message)
                for image in images:
                    send(requests, {"native": image.native}, image.pixels)
            except BrokenPipeError:
                raise
            except Exception as error:
                troubles.append(error)
            send(requests, {})

    def _receive(
        self, replies: IO[bytes], watchdog: Watchdog, troubles: list[BaseException], expected: str
    ) -> dict[str, Any]:
        watchdog.waiting_since = time.monotonic()
        reply = _read_reply(replies)
        watchdog.waiting_since = None
        if troubles:
            raise troubles[0]
        if expected in reply:
            return reply
        if not reply:
            with suppress(subprocess.TimeoutExpired):
                watchdog.process.wait(timeout=2)  # for its own exit status, not that of our kill
        watchdog.stop()
        raise self._failure(reply, watchdog)

    def _failure(self, reply: dict[str, Any], watchdog: Watchdog) -> HarnessError:
        who = f"The model of {self.submission.manifest.name} ({self.submission.model.target})"
        kind, message, trace = (str(reply.get(key, "")) for key in ("error", "message", "trace"))
        if kind == "Untrained":
            return UntrainedModel()
        if kind == "ModelError":
            return HarnessError(f"{who}: {message}")
        printed = watchdog.output.decode(errors="replace")
        status = watchdog.process.returncode
        if watchdog.cause:
            cause = watchdog.cause
        elif kind == "SystemExit":
            cause = f"called sys.exit({message})"
        elif kind:
            cause = f"raised {kind}: {message:.500}{self._advice(trace)}"
        elif (number := -status if status < 0 else status - 128) in signal.valid_signals():
            cause = f"crashed with signal {number} ({signal.strsignal(number)})"
        else:
            cause = f"exited with status {status} before it had finished"
        name = f"{self.submission.manifest.name}-{hash_json(trace, printed)[:8]}.log"
        log = home() / "logs" / name
        write_atomically(log, f"{printed}\n{trace}".encode(errors="replace"), durable=False)
        own = re.sub(rf'  File "{re.escape(str(_CHILD))}.*\n(    .*\n)*', "", trace)
        lines = [line for line in (own or printed).splitlines() if not line.startswith("Traceback")]
        excerpt = "".join(f"\n  | {line:.200}" for line in lines[-8:])
        return HarnessError(
            f"{who} {cause.rstrip('.')}.{excerpt}\nIts traceback and output are in {log}"
        )

    def _advice(self, trace: str) -> str:
        if not self.facts["isolated"]:
            return ""
        if _DOWNLOAD.search(trace):
            return (
                "\nIt tried a download, and isolation blocks the network. Build the network "
                "without pretrained weights (encoder_weights=None, pretrained=False), since "
                "`weights` replaces them; or, for your own code, run it once with --no-isolation "
                "to fill the model cache"
            )
        if re.search(
            "ModuleNotFoundError|FileNotFoundError|PermissionError|Read-only file system", trace
        ):
            return (
                "\nAn isolated model can read only its own folder, the folders under `include` and "
                "its Python environment (`python`), and can write only where `tempfile` does"
            )
        return ""


class LoadedModels:
    """Gives the same process to all who ask for the same model, as a suite's test sets do."""

    def __init__(self) -> None:
        self._processes: dict[str, ModelProcess] = {}

    def get(
        self, submission: Submission, weights: Path | None, settings: RunSettings
    ) -> ModelProcess:
        key = hash_json(model_spec(submission, weights), settings)
        return self._processes.setdefault(key, ModelProcess(submission, weights, settings))

    def close(self) -> None:
        """Ends those that are running. Each starts again if it is needed."""
        for process in self._processes.values():
            process.close()


def _pipe() -> tuple[int, int]:
    import fcntl  # Windows has none, and must still import this module

    reader, writer = os.pipe()
    with suppress(AttributeError, OSError):  # room for a few images keeps both sides busy
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1 << 20)
    return reader, writer


def _read_reply(stream: IO[bytes]) -> dict[str, Any]:
    """The next message, or an empty one if the stream ends or makes no sense."""
    try:
        reply = dict(json.loads(stream.readline(1 << 20), parse_constant=lambda _: None))
        reply.pop("array", None)
        if "shape" in reply:
            if math.prod(reply["shape"]) > 2 * MAX_PIXELS:
                return {
                    "error": "ModelError",
                    "message": f"An output of shape {reply['shape']} is past the limit.",
                }
            binary = reply["type"] == "bool"
            array = np.empty(reply["shape"], np.uint8 if binary else np.float32)
            if stream.readinto(array.reshape(-1).data) != array.nbytes:  # type: ignore[attr-defined]
                return {}
            return {
                "array": array != 0 if binary else array,
                "seconds": float(reply["seconds"]),
            }
        return {"facts": dict(reply["facts"])} if "facts" in reply else reply
    except (ValueError, TypeError, KeyError, RecursionError):
        return {}
