"""Writes files where the user asks for them, but never over the user's own work."""

from contextlib import suppress
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.hashing import hash_bytes, hash_file
from harness.core.workspace import home, write_atomically


def write_output(path: Path, data: bytes) -> None:
    """Replaces an existing file only if the harness wrote it, and nobody has edited it since."""
    receipts, digest = home() / "cache" / "written", hash_bytes(data)
    if path.is_file() and (found := hash_file(path)) != digest and not (receipts / found).exists():
        raise HarnessError(
            f"{path} exists, and lesionbench did not write it or you have edited it. It was left "
            "as it is. Choose another place with -o, or move it away."
        )
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # a pipe or a device, which must not be replaced
        return
    write_atomically(path.resolve(), data, durable=False)
    with suppress(OSError):  # the workspace may be read-only
        write_atomically(receipts / digest, b"", durable=False)
