"""Shorthand for reading what a query returns, and what the server says while it runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.errors import Diagnostic


def column(conn: psycopg.Connection[Any], query: str, *arguments: object) -> list[Any]:
    """The values of a query that has one column."""
    return [item for item, in conn.execute(query, arguments or None)]


def value(conn: psycopg.Connection[Any], query: str, *arguments: object) -> Any:
    """The first value of a query's first row."""
    row = conn.execute(query, arguments or None).fetchone()
    assert row is not None, f"no row from {query}"
    return row[0]


@contextmanager
def messages(conn: psycopg.Connection[Any], severity: str) -> Iterator[list[str]]:
    """Collects the messages of that severity, each with its detail and hint."""
    texts: list[str] = []

    def collect(notice: Diagnostic) -> None:
        if notice.severity_nonlocalized == severity:
            texts.append(f"{notice.message_primary} {notice.message_detail} {notice.message_hint}")

    conn.add_notice_handler(collect)
    try:
        yield texts
    finally:
        conn.remove_notice_handler(collect)
