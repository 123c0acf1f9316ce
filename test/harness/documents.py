"""Shorthand for the parts of a schema document."""

from typing import Any


def field(name: str, type: object = "int", **keys: object) -> dict[str, Any]:
    return {"name": name, "type": type, **keys}


def struct(*fields: dict[str, Any], **keys: object) -> dict[str, Any]:
    return {"kind": "struct", "fields": list(fields), **keys}
