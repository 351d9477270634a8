"""The main loop: loads the model once, then answers one set of images after another."""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import IO, Any, Iterator

import numpy as np

from .loaders import LOADERS
from .messages import Input, ModelError, send

_LIBRARIES = ("torch", "timm", "torchvision", "onnxruntime", "transformers")


def main(requests: int, replies: int, lifeline: int) -> None:
    _die_with_parent(lifeline, requests, replies)
    source, sink = os.fdopen(requests, "rb"), os.fdopen(replies, "wb")
    # Importing torch and timm makes millions of objects, and no garbage worth searching them for.
    gc.disable()
    # Threads read the next batch and write the last, so that the device never waits for a pipe.
    reader, writer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
    try:
        spec = json.loads(source.readline())
        runner = LOADERS[spec["kind"]](spec, spec["weights"] and Path(spec["weights"]))
        send(sink, {"facts": runner.facts})
        while changes := source.readline():
            runner.spec = {**spec, **json.loads(changes)}
            _answer(runner, _images(source), sink, reader, writer)
    except BaseException as error:  # sys.exit too
        trace = "" if isinstance(error, ModelError) else traceback.format_exc()
        fault = {"error": type(error).__name__, "message": str(error)[:4000]}
        writer.submit(send, sink, {**fault, "trace": trace[-20_000:]}).result()


def _answer(
    runner: Any,
    images: Iterator[Input],
    sink: IO[bytes],
    reader: ThreadPoolExecutor,
    writer: ThreadPoolExecutor,
) -> None:
    def read() -> list[Input]:
        return list(islice(images, runner.batch_size))

    def write(outputs: list[np.ndarray], seconds: float) -> None:
        for output in outputs:
            send(sink, {"seconds": seconds / len(outputs)}, output)

    batch, written, is_first = read(), writer.submit(write, [], 0), True
    while batch:
        # The first call settles the size of a batch, so nothing is read ahead of it.
        following = None if is_first else reader.submit(read)
        start = time.perf_counter()
        outputs = runner(batch)
        seconds = time.perf_counter() - start
        written.result()
        written = writer.submit(write, outputs, seconds)
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        batch, is_first = following.result() if following else read(), False
    written.result()
    versions = {
        name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules
    }
    send(sink, {"facts": {**runner.facts, "libraries": versions}})


def _images(stream: IO[bytes]) -> Iterator[Input]:
    """Those of one set, which a message without an image ends."""
    while message := json.loads(stream.readline()):
        pixels = np.empty(message["shape"], message["type"])
        stream.readinto(pixels.reshape(-1).view(np.uint8).data)  # type: ignore[attr-defined]
        yield Input(pixels, tuple(message["native"]))


def _die_with_parent(lifeline: int, *pipes: int) -> None:
    """Forks a watcher that kills this process group when the parent's end of a pipe closes."""
    if os.fork() == 0:
        for descriptor in (0, 1, 2, *pipes):
            os.close(descriptor)
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)
