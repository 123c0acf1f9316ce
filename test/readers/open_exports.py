"""Opens exports with a format's real reader. It runs in that reader's environment.

Usage: open_exports.py FORMAT < {case: exported text} > {case: what the reader saw}

What it saw is {"fields": {name: {"type": ..., "default": ...}}}, or {"refused": message}.
"""

import io
import json
import sys
import tempfile


def open_delta(text):
    from deltalake import DeltaTable, Schema

    with tempfile.TemporaryDirectory() as folder:
        DeltaTable.create(folder, Schema.from_json(text))
        schema = DeltaTable(folder).schema()
    schema.to_arrow()
    return {field.name: {"type": field.type.type, "default": field.metadata.get("CURRENT_DEFAULT")}
            for field in schema.fields}


def open_iceberg(text):
    from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC
    from pyiceberg.schema import Schema
    from pyiceberg.table.metadata import new_table_metadata
    from pyiceberg.table.sorting import UNSORTED_SORT_ORDER

    schema = Schema.model_validate_json(text)
    new_table_metadata(schema, UNPARTITIONED_PARTITION_SPEC, UNSORTED_SORT_ORDER, "table")
    return {field.name: {"type": str(field.field_type), "default": field.write_default}
            for field in schema.fields}


def open_avro(text):
    import fastavro
    from fastavro.schema import to_parsing_canonical_form

    schema = json.loads(text)
    to_parsing_canonical_form(fastavro.parse_schema(schema))

    # A row that was written without fields is read as the defaults.
    file = io.BytesIO()
    fastavro.writer(file, schema | {"fields": []}, [{}])
    file.seek(0)
    defaulted = [field for field in schema["fields"] if "default" in field]
    row, = fastavro.reader(file, reader_schema=schema | {"fields": defaulted})
    return {field["name"]: {"type": field["type"], "default": row.get(field["name"])}
            for field in schema["fields"]}


def open_json_schema(text):
    from jsonschema.validators import validator_for

    def check_defaults(schema):
        if "default" in schema:
            validator(schema, format_checker=validator.FORMAT_CHECKER).validate(schema["default"])
        for member in [*schema.get("properties", {}).values(), schema.get("items"),
                       schema.get("additionalProperties")]:
            if isinstance(member, dict):
                check_defaults(member)

    schema = json.loads(text)
    validator = validator_for(schema, default=None)
    validator.check_schema(schema)
    check_defaults(schema)
    return {name: {"type": member.get("type"), "default": member.get("default")}
            for name, member in schema["properties"].items()}


def outcome(format, text):
    try:
        return {"fields": globals()[f"open_{format}"](text)}
    except (ImportError, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in deltalake's Rust code is no Exception
        return {"refused": f"{type(error).__name__}: {error}"[:500]}


if __name__ == "__main__":
    cases = json.load(sys.stdin)
    json.dump({name: outcome(sys.argv[1], text) for name, text in cases.items()}, sys.stdout,
              default=str)
