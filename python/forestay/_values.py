"""The base class of the results, and argument conversions."""

from __future__ import annotations

from os import fspath

# `typing` and `dataclasses` each take longer to import than a whole hook takes to run.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike
    from typing import Any


class ArgumentError(TypeError, ValueError):
    """An argument has the wrong type or value."""

    __module__ = "forestay"


class Record:
    """A result. Its fields are read-only, and named as in the command's `--json`."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.__dict__.update(fields)

    def to_dict(self) -> dict[str, Any]:
        """Returns a copy as plain data, for `json.dumps`. The constructor accepts it."""
        return {name: _to_plain_data(value) for name, value in self.__dict__.items()}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.__dict__ == other.__dict__

    def __repr__(self) -> str:
        field_text = ", ".join(f"{name}={value!r}" for name, value in self.__dict__.items())
        return f"{type(self).__name__}({field_text})"

    # Hidden from type checkers, which would otherwise permit assignment to any attribute.
    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: object = None) -> None:
            raise AttributeError(f"{type(self).__name__}.{name} is read-only")

        __delattr__ = __setattr__


def _to_plain_data(value: object) -> object:
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, list):
        return [_to_plain_data(item) for item in value]
    if isinstance(value, dict):
        return {key: _to_plain_data(item) for key, item in value.items()}
    return value


def to_path_string(path: str | PathLike[str] | None) -> str | None:
    return None if path is None else replace_lone_surrogates(fspath(path))


def replace_lone_surrogates(text: str) -> str:
    """Rust strings cannot hold a lone surrogate. Other types are left for the core to reject."""
    if not isinstance(text, str) or text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def to_bytes(data: bytes | bytearray | memoryview) -> bytes:
    try:
        return data if isinstance(data, bytes) else memoryview(data).tobytes()
    except TypeError:
        raise ArgumentError(f"expected the content as bytes, not {type(data).__name__}") from None


def encode_content(data: str | bytes | bytearray | memoryview) -> bytes:
    return replace_lone_surrogates(data).encode() if isinstance(data, str) else to_bytes(data)
