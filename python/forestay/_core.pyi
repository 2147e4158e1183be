from collections.abc import Sequence
from typing import Any

VERSION: str

def call(function: str, arguments: object, attachments: Sequence[object] = ..., /) -> Any: ...
