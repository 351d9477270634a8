"""SHA-256, in the three forms that identities are built from."""

import hashlib
import json
from pathlib import Path


def hash_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_json(*values: object) -> str:
    return hash_bytes(json.dumps(values, sort_keys=True, default=str).encode())
