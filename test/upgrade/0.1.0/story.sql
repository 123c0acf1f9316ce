-- A shop that uses every part of the extension that leaves something in the database.

CREATE EXTENSION reconcile;
CREATE ROLE clerk LOGIN;
CREATE SCHEMA "Back Office" AUTHORIZATION clerk;

CREATE TYPE mood AS ENUM ('glad', 'sad');
CREATE TYPE address AS (zip integer, city varchar(6));
CREATE TYPE raw_address AS (city text, zip text, floor integer);
CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
CREATE FUNCTION shout(text) RETURNS text IMMUTABLE RETURN upper($1) || '!';

-- The first two rows convert, and each of the others has bad values.
CREATE TABLE feed (id integer PRIMARY KEY, amount text, price text, day text, seen text, code text,
    quantity text, feeling text, home raw_address, sizes text[], payload jsonb, note text);
INSERT INTO feed VALUES
    (1, '19.905', '1,234.50', '05.01.2026', '2026-01-05 10:30 +02:00', 'abcdef', '3', 'glad',
     '(Amsterdam,1011,2)', '{1,2}',
     '{"user": {"id": "7"}, "items": [{"price": "1.5", "colour": "red"}, null], "tags": {"a": "1"}}',
     'first'),
    (2, 'n/a', '12.00', '', NULL, 'x', '1', NULL, NULL, '{}', '{"user": null}', 'it''s \ second'),
    (3, 'free', 'much', '2026-01-07', 'noon', 'y', '2', 'sad', '(Oslo,0150,)', '{3}', '{}', 'third'),
    (4, '4', '4.00', '08.01.2026', NULL, 'z', '-4', 'angry', '(Rome,none,)', '{big}',
     '{"user": {"id": "x"}, "items": [{"price": "dear"}]}', NULL);
CREATE VIEW clean_feed AS SELECT * FROM feed WHERE id <= 2;

SELECT $$[
    {"name": "id", "type": "bigint", "nullable": false},
    {"name": "total", "type": "numeric(12,2)", "renamedFrom": "amount", "nullIf": ["n/a", "-"]},
    {"name": "price", "type": "numeric(8,2)", "format": "9,999.99"},
    {"name": "day", "type": "date", "format": "DD.MM.YYYY"},
    {"name": "seen", "type": "timestamptz", "format": "YYYY-MM-DD HH24:MI TZH:TZM"},
    {"name": "code", "type": "char(3)"},
    {"name": "quantity", "type": "positive"},
    {"name": "feeling", "type": "mood"},
    {"name": "home", "type": {"kind": "struct", "name": "address", "fields": [
        {"name": "zip", "type": "integer"}, {"name": "city", "type": "varchar(6)"}]}},
    {"name": "sizes", "type": "array<smallint>"},
    {"name": "user_id", "type": "bigint", "from": ["payload", "user", "id"]},
    {"name": "items", "type": "array<struct<price:numeric(6,2),qty:int>>", "from": ["payload", "items"]},
    {"name": "tags", "type": "map<string,int>", "from": ["payload", "tags"]},
    {"name": "Loud Note", "type": "text", "using": "shout(note)"},
    {"name": "channel", "type": "text", "default": "'web'"}]$$ AS wanted \gset

-- Views of both kinds, with every on_error.
SELECT reconcile.create_view(kind || '_' || name, source, :'wanted', on_error => on_error,
                             late_binding => kind = 'late')
FROM (VALUES ('late'), ('plain')) AS kinds (kind),
     (VALUES ('clean', 'clean_feed', 'error'), ('error', 'feed', 'error'), ('null', 'feed', 'null'),
             ('skip', 'feed', 'skip')) AS cases (name, source, on_error);

-- This view keeps its source's columns, of which one then changes its type and one is dropped.
CREATE TABLE drifting (id integer, label text, weight integer, gone text);
INSERT INTO drifting VALUES (1, 'abcdef', 10, 'x');
SELECT reconcile.create_view('late_lenient', 'drifting', '[{"name": "label", "type": "varchar(2)"}]',
                             'IGNORE', 'IGNORE', 'TRUNCATE');
ALTER TABLE drifting ALTER weight TYPE bigint, DROP gone;
SELECT reconcile.create_view('late_stacked', 'late_null', '[{"name": "total", "type": "text"}]');
CREATE MATERIALIZED VIEW kept AS SELECT id, total FROM late_skip;

-- A contract with three versions, which drifts, recovers and drifts again.
CREATE TABLE customers (id integer PRIMARY KEY, mail text);
INSERT INTO customers VALUES (1, 'a@example.com');
SELECT reconcile.register('customers');
CALL reconcile.monitor();
ALTER TABLE customers ADD phone text;
CALL reconcile.monitor(fail => false);
SELECT reconcile.register('customers');
CALL reconcile.monitor();
SELECT reconcile.register('customers', $${
    "fields": [{"name": "id", "type": "bigint"},
               {"name": "email", "type": "text", "renamedFrom": "mail", "description": "Login"},
               {"name": "phone", "type": "text"},
               {"name": "state", "type": "mood", "nullable": false, "default": "'glad'"}],
    "primaryKey": ["id"],
    "indexes": [{"name": "customers_email", "unique": true, "columns": ["email"]}],
    "policies": {"migrationPolicy": "STRICT"}}$$);

-- Two build targets. Only the state store knows that the second one, which is empty, was built.
CREATE TABLE sales (day date, total numeric(12,2));
INSERT INTO sales VALUES ('2026-01-01', 10), ('2026-01-01', 5);
CREATE VIEW sums AS SELECT day, sum(total) AS total FROM sales GROUP BY day;
CREATE VIEW no_sums AS SELECT * FROM sums WHERE total < 0;
SELECT reconcile.register('daily', '[{"name": "day", "type": "date"}, {"name": "total", "type": "numeric"}]',
                          source => 'sums');
SELECT reconcile.register('refunds', '{
    "fields": [{"name": "day", "type": "date"}, {"name": "total", "type": "numeric"}],
    "policies": {"useStateStore": true, "verifyPolicy": "EMPTY_AS_SUCCESS"}}',
    source => 'no_sums', mode => 'OVERWRITE', partition => '{"day": "2026-01-01"}');
SELECT * FROM reconcile.build('{daily,refunds}');
INSERT INTO sales VALUES ('2026-01-02', 7);

-- An ordinary role's contract, with a search_path of its own, for a table that is still missing.
SET ROLE clerk;
SET search_path = "Back Office", public;
SELECT reconcile.register('"Notes"', '[{"name": "id", "type": "serial"}, {"name": "how", "type": "mood"}]');
RESET search_path;
RESET ROLE;
CALL reconcile.monitor(fail => false);

-- The table that script.sql migrates.
CREATE TABLE legacy (id integer PRIMARY KEY, amount text, day text, quantity text, name text,
    payload jsonb, home raw_address);
INSERT INTO legacy VALUES
    (1, '19.90', '05.01.2026', '3', 'Ada Lovelace', '{"user": {"id": "7"}}', '(Oslo,150,)'),
    (2, 'n/a', '', '1', 'Alan Turing', '{}', NULL);
CREATE VIEW legacy_amounts AS SELECT id, amount FROM legacy;
CREATE FUNCTION legacy_document() RETURNS jsonb IMMUTABLE RETURN $$[
    {"name": "id", "type": "bigint"},
    {"name": "total", "type": "numeric(12,2)", "renamedFrom": "amount", "nullIf": "n/a"},
    {"name": "day", "type": "date", "format": "DD.MM.YYYY"},
    {"name": "quantity", "type": "positive"},
    {"name": "given", "type": "text", "using": "split_part(name, ' ', 1)"},
    {"name": "user_id", "type": "bigint", "from": ["payload", "user", "id"]},
    {"name": "payload", "type": "jsonb"},
    {"name": "home", "type": "jsonb"}]$$::jsonb;
CREATE VIEW pending_script AS SELECT reconcile.plan_sql('legacy', legacy_document(), 'STRICT');

-- The users' own views and functions. Each depends on the signature of one of ours.
CREATE VIEW my_conform AS SELECT * FROM reconcile.conform('feed', :'wanted', on_error => 'null')
    AS t(id bigint, total numeric(12,2));
CREATE VIEW my_read AS SELECT * FROM reconcile.read('sales'::regclass, '[{"name": "day", "type": "text"}]')
    AS t(day date);
CREATE VIEW my_conform_as AS SELECT * FROM reconcile.conform_as(NULL::sales, 'sums');
CREATE VIEW my_json AS SELECT * FROM reconcile.conform_to_jsonb('clean_feed', :'wanted') AS t(document);
CREATE VIEW my_rejects AS SELECT * FROM reconcile.rejects('feed', :'wanted');
CREATE VIEW my_diff AS SELECT * FROM reconcile.diff('legacy', legacy_document(), 'STRICT');
CREATE VIEW my_plan AS SELECT * FROM reconcile.plan('sales', '[{"name": "shop", "type": "text"}]');
CREATE VIEW my_preflight AS SELECT * FROM reconcile.preflight('legacy', legacy_document(), 'STRICT');
CREATE VIEW my_verify AS SELECT * FROM reconcile.verify();
CREATE VIEW my_contracts AS SELECT * FROM reconcile.contracts;
CREATE VIEW my_status AS SELECT * FROM reconcile.status;
CREATE VIEW my_history AS SELECT * FROM reconcile.history;
CREATE VIEW my_fields AS SELECT * FROM reconcile.explode(reconcile.schema_of('sales'));
CREATE VIEW my_inferred AS SELECT reconcile.field_names(reconcile.infer_schema(payload)) AS name
    FROM clean_feed;
CREATE VIEW my_merged AS
    SELECT reconcile.field_names(reconcile.merge_schemas_agg(reconcile.schema_of(relation))) AS name
    FROM unnest('{sales,drifting}'::text[]) AS relation;

CREATE FUNCTION my_totals(source text) RETURNS SETOF numeric STABLE BEGIN ATOMIC
    SELECT total FROM reconcile.conform(source, '[{"name": "total", "type": "numeric"}]') AS t(total numeric);
END;
CREATE FUNCTION my_matches(relation text) RETURNS boolean
    RETURN reconcile.matches(relation, reconcile.requested_schema(relation));
CREATE FUNCTION my_round_trip(relation regclass) RETURNS SETOF text BEGIN ATOMIC
    SELECT reconcile.field_names(reconcile.import_schema(
        reconcile.export_schema(reconcile.schema_of(relation), 'spark')));
END;
CREATE FUNCTION my_cast_kind() RETURNS text RETURN reconcile.cast_kind('int', 'bigint');
CREATE FUNCTION my_release(relation text, document jsonb) RETURNS integer BEGIN ATOMIC
    SELECT count(*) FROM reconcile.migrate(relation, document);
    SELECT reconcile.create_view(relation || '_view', relation, document);
    SELECT reconcile.register(relation);
END;
CREATE FUNCTION my_load(target text) RETURNS bigint BEGIN ATOMIC
    SELECT written FROM reconcile.write(target, 'sales', 'OVERWRITE');
    SELECT written FROM reconcile.write_query(target, 'SELECT 1 AS total', 'APPEND');
END;
CREATE FUNCTION my_build() RETURNS TABLE (relation text, action text, written bigint) BEGIN ATOMIC
    SELECT relation, action, written FROM reconcile.build();
END;
