"""How the schema functions grow: time with the number of fields, memory with the number of rows."""

from functools import partial

from common import compare, connect, peak_memory_kb

FIELDS = (5_000, 10_000, 50_000)
ROWS = (100_000, 1_000_000)

CALLS = {
    "assert_no_duplicates": "SELECT reconcile.assert_no_duplicates(base) FROM {0}",
    "explode": "SELECT count(*) FROM {0}, reconcile.explode(base)",
    "merge_schemas": "SELECT pg_column_size(reconcile.merge_schemas(base, incoming)) FROM {0}",
    "merge_schemas_agg": """SELECT pg_column_size(reconcile.merge_schemas_agg(schema))
                            FROM {0}, unnest(ARRAY[base, incoming]) AS schema""",
}

# The incoming schema widens half of the base's fields, in another case, and adds as many.
DOCUMENTS = """
    CREATE TABLE fields_{0} AS
    SELECT jsonb_agg(jsonb_build_object('id', i, 'name', 'f' || i, 'type', 'int')) AS base,
           jsonb_agg(jsonb_build_object('name', 'F' || 2 * i, 'type', 'bigint')) AS incoming
    FROM generate_series(1, {0}) AS i"""

# The rows come from a select list, which streams them.
AGGREGATES = {
    "infer_schema": """
        SELECT reconcile.infer_schema(jsonb_build_object('id', i, 'k' || i % 50, i / 3.0,
            'user', jsonb_build_object('name', 'u' || i, 'tags', ARRAY[i, i])))
        FROM (SELECT generate_series(1, {0})) AS rows(i)""",
    "merge_schemas_agg": """
        SELECT reconcile.merge_schemas_agg(jsonb_build_array(jsonb_build_object(
            'name', 'k' || i % 50, 'type', 'struct<a:int>', 'description', i::text)))
        FROM (SELECT generate_series(1, {0})) AS rows(i)""",
}


def peak_after(query: str) -> int:
    with connect(options="-c jit=off") as connection:
        connection.execute(query)
        return peak_memory_kb(connection)


def main() -> None:
    with connect() as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS reconcile")
        for count in FIELDS:
            connection.execute(DOCUMENTS.format(count))
        for name, query in CALLS.items():
            compare(f"{name}: linear growth is 2x and 10x",
                    {f"{n:,} fields": partial(connection.execute, query.format(f"fields_{n}"))
                     for n in FIELDS})

    for name, query in AGGREGATES.items():
        print(f"\n{name}: the backend's peak memory")
        peaks = [peak_after(query.format(rows)) for rows in ROWS]
        for rows, peak in zip(ROWS, peaks):
            print(f"  {rows:>9,} rows {peak:9,} kB  {peak / peaks[0]:.2f}x")


if __name__ == "__main__":
    main()
