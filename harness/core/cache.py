"""Bytes that are costly to compute, kept on disk. The folder may be deleted at any time."""

import zlib
from collections.abc import Callable
from contextlib import suppress

from harness.core.hashing import hash_json
from harness.core.workspace import home, write_atomically


def cached(kind: str, key: object, compute: Callable[[], bytes]) -> bytes:
    """What `compute` returns. The key must hold everything that it depends on."""
    name = hash_json(key)[:32]
    path = home() / "cache" / kind / name

    def checksum(data: bytes) -> bytes:
        return zlib.crc32(data, zlib.crc32(name.encode())).to_bytes(4)

    with suppress(OSError):
        stored = path.read_bytes()
        data = stored[4:]
        if stored[:4] == checksum(data):
            return data
    data = compute()
    with suppress(OSError):  # a read-only workspace is only slower
        write_atomically(path, checksum(data) + data, durable=False)
    return data
