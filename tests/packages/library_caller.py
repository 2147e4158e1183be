"""Makes the calls on stdin through the installed Python package, and prints each result as JSON."""

import json
import sys
from pathlib import Path

import forestay


def decode_argument(value):
    return Path(value["file"]).read_bytes() if isinstance(value, dict) and "file" in value else value


for line in sys.stdin:
    name, arguments, options = json.loads(line)
    try:
        result = getattr(forestay, name)(*map(decode_argument, arguments), **options)
    except TypeError as error:
        result = {"type_error": str(error)}
    print(json.dumps(result, default=lambda record: record.to_dict()))
