"""Tests the dates and times of Avro, Kafka Connect and Debezium, which events hold as numbers."""

import json
from typing import Any, NamedTuple

from psycopg.types.json import Jsonb

from formats.sources import avro, create, default_row, dump, load, load_noting
from harness.cases import for_each
from harness.documents import field
from harness.queries import column, messages, value


class Moment(NamedTuple):
    base: str
    sent: Any
    stored: str


DATE, TIME = "2018-06-20", "15:13:16.945"
LOCAL, INSTANT = f"{DATE}T{TIME}", "2018-06-21T00:13:16.945+09:00"
DAYS, OF_DAY, MILLIS = 17702, 54796945, 1529507596945
CONNECT, DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium.time."

MOMENTS = {
    "date": Moment("int", -1, "1969-12-31"),
    "time-millis": Moment("int", OF_DAY, TIME),
    "time-micros": Moment("long", OF_DAY * 1000, TIME),
    "timestamp-millis": Moment("long", MILLIS, INSTANT),
    "timestamp-micros": Moment("long", MILLIS * 1000, INSTANT),
    "timestamp-nanos": Moment("long", MILLIS * 10**6, INSTANT),
    "local-timestamp-millis": Moment("long", -1, "1969-12-31T23:59:59.999"),
    "local-timestamp-micros": Moment("long", MILLIS * 1000, LOCAL),
    "local-timestamp-nanos": Moment("long", MILLIS * 10**6, LOCAL),
    CONNECT + "Date": Moment("int", DAYS, DATE),
    CONNECT + "Time": Moment("int", OF_DAY, TIME),
    CONNECT + "Timestamp": Moment("long", MILLIS, INSTANT),
    DEBEZIUM + "Date": Moment("int", DAYS, DATE),
    DEBEZIUM + "Time": Moment("int", OF_DAY, TIME),
    DEBEZIUM + "MicroTime": Moment("long", OF_DAY * 1000, TIME),
    DEBEZIUM + "NanoTime": Moment("long", OF_DAY * 10**6, TIME),
    DEBEZIUM + "Timestamp": Moment("long", MILLIS, LOCAL),
    DEBEZIUM + "MicroTimestamp": Moment("long", MILLIS * 1000 + 104, LOCAL + "104"),
    DEBEZIUM + "NanoTimestamp": Moment("long", MILLIS * 10**6, LOCAL),
    DEBEZIUM + "IsoDate": Moment("string", DATE + "Z", DATE),
    DEBEZIUM + "IsoTime": Moment("string", TIME + "Z", TIME),
    DEBEZIUM + "IsoTimestamp": Moment("string", LOCAL + "Z", LOCAL),
    DEBEZIUM + "ZonedTime": Moment("string", TIME + "Z", TIME + "+00"),
    DEBEZIUM + "ZonedTimestamp": Moment("string", LOCAL + "Z", INSTANT),
}


def type_of(name):
    return {"type": MOMENTS[name].base, "connect.name" if "." in name else "logicalType": name}


def everywhere(type):
    inner = {"type": "record", "name": "inner", "fields": [field("x", type)]}
    return {"type": "record", "name": "r", "fields": [
        field("a", ["null", type]), field("list", {"type": "array", "items": type}),
        field("one", inner), field("many", {"type": "array", "items": "inner"})]}


def event(moment, inner):
    return {"a": moment, "list": [moment], "one": {"x": inner}, "many": [{"x": inner}]}


def test_events_are_read(conn):
    def check(name):
        base, sent, stored = MOMENTS[name]
        document = load(conn, everywhere(type_of(name)))
        create(conn, document)
        conn.execute("TRUNCATE landing")
        conn.execute("INSERT INTO landing VALUES (%s)", [Jsonb(event(sent, sent))])
        conn.execute("SELECT reconcile.load('t', 'landing', requested => %s)", [Jsonb(document)])
        conn.execute("SELECT reconcile.write('t', 'split', 'APPEND', requested => %s)",
                     [Jsonb(document)])
        conn.execute("INSERT INTO t SELECT * FROM reconcile.conform_as(NULL::t, 'split', %s)",
                     [Jsonb(document)])
        # Inside jsonb, a text that has no format stays as it is written.
        assert column(conn, "SELECT to_jsonb(t) FROM t") == [
            event(stored, sent if base == "string" else stored)] * 3
        assert value(conn, "SELECT count(*) FROM reconcile.plan('t', %s, 'STRICT')",
                     Jsonb(document)) == 0

    conn.execute("""SET timezone = 'Asia/Tokyo'; CREATE TABLE landing (event jsonb);
        CREATE VIEW split AS SELECT split.* FROM landing,
            jsonb_to_record(event) AS split(a jsonb, list jsonb, one jsonb, many jsonb)""")
    for_each({name: name for name in MOMENTS}, check)


def test_an_export_keeps_the_unit_and_the_default(conn):
    def check(name):
        document = load(conn, avro(type_of(name), default=MOMENTS[name].sent))
        assert default_row(conn, document) == {"a": MOMENTS[name].stored}
        if MOMENTS[name].base == "string":
            return
        for document in document, load(conn, everywhere(type_of(name))):
            with messages(conn, "NOTICE") as notices:
                text = dump(conn, document, "avro")
            assert (load(conn, text), notices) == (document, [])

    conn.execute("SET timezone = 'Asia/Tokyo'")
    for_each({name: name for name in MOMENTS}, check)


def test_what_an_export_cannot_hold(conn):
    document = [
        field("held", "timestamp", format="EPOCH_MILLIS"), field("bare", "timetz"),
        field("seconds", "timestamp", format="epoch_seconds"),
        field("two", "date", format=["epoch_days", "DD.MM.YYYY"]),
        field("fine", "time", format="epoch_millis", default="'12:00:00.0005'"),
        field("far", "timestamp", format="epoch_nanos", default="'3000-01-01'"),
        field("rest", "jsonb", rescue=True)]
    with messages(conn, "NOTICE") as notices:
        fields = json.loads(dump(conn, document, "avro"))["fields"]
        dump(conn, document[:1], "iceberg")
    assert fields[1]["type"] == ["null", "string"]
    assert [notice.removesuffix(" None None") for notice in notices[1:]] == [
        "a conversion (using, from, nullIf, format) is not exported to avro: seconds, two",
        "a default is not exported to avro: fine, far", '"rescue" is not exported to avro: rest',
        "a conversion (using, from, nullIf, format) is not exported to iceberg: held"]


def test_where_there_is_no_format(conn):
    date = ["null", type_of("date")]
    document, notices = load_noting(conn, {"type": "record", "name": "r", "fields": [
        field("map", {"type": "map", "values": date}), field("union", ["string", *date]),
        field("year", {"type": "int", "connect.name": DEBEZIUM + "Year"})]})
    assert not any("format" in field for field in document["fields"])
    assert notices[0].endswith("cannot be read from numbers: map")
    create(conn, document)
