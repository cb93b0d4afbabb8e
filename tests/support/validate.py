#!/usr/bin/python3
"""Checks a sonde document against the schema of its kind."""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator


def bundled(path):
    """With references into one schema that holds all files, which every version of jsonschema resolves alike."""
    def relink(node):
        node.pop("$id", None)
        node.pop("$schema", None)
        if "$ref" in node:
            file, _, pointer = node["$ref"].partition("#")
            node["$ref"] = f"#/$defs/{file or path.name}{pointer}"
        return node

    return json.loads(path.read_text(), object_hook=relink)


folder = Path(__file__).resolve().parents[2] / "docs" / "schema"
schemas = {path.name: bundled(path) for path in folder.glob("*.schema.json")}
document = json.loads(Path(sys.argv[1]).read_text())
failed = False
for name in ("common.schema.json", f"{document['kind']}.schema.json"):
    Draft202012Validator.check_schema(schemas[name])
    for error in Draft202012Validator({"$defs": schemas, "$ref": f"#/$defs/{name}"}).iter_errors(document):
        print(f"{error.json_path}: {error.message[:300]}")
        failed = True
sys.exit(failed)
