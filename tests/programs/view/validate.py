"""Validates a JSON list of documents against a schema, and prints a line for each fault.

validate.py SCHEMA DOCUMENTS

A published schema allows further fields, which later versions may add. Here they are faults.
"""

import json
import sys
from pathlib import Path
from typing import Any

from jsonschema.validators import validator_for


def closed(schema: dict[str, Any]) -> dict[str, Any]:
    is_struct = schema.get("type") == "object" and "properties" in schema
    return {"additionalProperties": False, **schema} if is_struct else schema


def main(schema_file: str, documents_file: str) -> None:
    schema = json.loads(Path(schema_file).read_bytes(), object_hook=closed)
    draft = validator_for(schema)
    draft.check_schema(schema)
    validator = draft(schema)
    for document in json.loads(Path(documents_file).read_bytes()):
        for error in validator.iter_errors(document):
            for cause in error.context or [error]:
                print(f"{cause.json_path}: {cause.message:.200}")


if __name__ == "__main__":
    main(*sys.argv[1:])
