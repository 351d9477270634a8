"""Text and TOML files, and messages for what is wrong in them."""

import tomllib
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from harness.core.errors import HarnessError
from harness.core.limits import MAX_TEXT_BYTES
from harness.files.sources import File


class Strict(BaseModel):
    """A table in which an unknown key is an error: a misspelt setting must not be ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


S = TypeVar("S", bound=Strict)


def read_text(file: File) -> str:
    from charset_normalizer import from_bytes  # slow to import, and boards read no text

    data = file.read(MAX_TEXT_BYTES)
    readings = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    text = max(readings, key=lambda each: "utf_8" in each.could_be_from_charset, default=None)
    if text is None or "\0" in str(text):
        raise HarnessError(f"{file} is not a text file. Save it as plain text or CSV, in UTF-8.")
    return "\n".join(str(text).splitlines())


def read_toml(file: File) -> dict[str, Any]:
    return parse_toml(read_text(file), file)


def parse_toml(text: str, file: object, number: Callable[[str], Any] = float) -> dict[str, Any]:
    """`number` reads those that have a decimal point."""
    try:
        return tomllib.loads(text, parse_float=number)
    except (ValueError, RecursionError) as error:
        raise HarnessError(
            f"{file} is not valid TOML: {error}. Use straight quotes and ordinary spaces, "
            "and write paths with forward slashes."
        ) from None


def validate(schema: type[S], values: Mapping[str, Any], source: object) -> S:
    """The values as the schema, or one error that lists every problem."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        problems = "".join(f"\n  - {_describe(problem, schema)}" for problem in error.errors())
        raise HarnessError(f"{source} needs correcting:{problems}") from None


def _describe(problem: Mapping[str, Any], schema: type[Strict]) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        close = get_close_matches(key.lower().rpartition(".")[2], _keys(schema), n=1)
        if close and close[0] == problem["loc"][-1]:
            return f"'{key}' is in the wrong table: move it above or below the [table] heading"
        return f"unknown key '{key}'" + (f"; did you mean '{close[0]}'?" if close else "")
    if problem["type"] == "missing":
        return f"'{key}' is missing"
    if problem["type"] == "value_error":
        return f"{key + ': ' if key else ''}{problem['ctx']['error']}"
    return f"{key}: {problem['msg']}, not {problem['input']!r:.80}"


def _keys(schema: type[Strict]) -> list[str]:
    described = schema.model_json_schema()
    tables = [described, *described.get("$defs", {}).values()]
    return [key for table in tables for key in table.get("properties", {})]
