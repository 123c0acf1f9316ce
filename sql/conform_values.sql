\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE SCHEMA conform_values;
SET search_path = conform_values, reconcile;
SET DateStyle = 'ISO, MDY';
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';

CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE DOMAIN present AS int NOT NULL;

-- What becomes of one value: its text, NULL, or "!" and the SQLSTATE.  A value that fails must be
-- NULL under 'null', gone under 'skip' and listed by rejects; any other is the same under all three.
CREATE FUNCTION converted(value text, type text, keys jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  document jsonb := jsonb_build_array(jsonb_build_object('name', 'v', 'type', type) || keys);
  query text := format('SELECT array_agg(CASE WHEN v IS DISTINCT FROM NULL THEN concat(v) END)
                        FROM conform(''one'', $1, on_error => $2) t(v %s)', type);
  plain text[];
  nulled text[];
  skipped text[];
  failed text[];
  listed text[];
BEGIN
  EXECUTE format('DROP TABLE IF EXISTS one; CREATE TABLE one AS SELECT %s AS v', value);
  BEGIN
    EXECUTE query INTO plain USING document, 'error';
  EXCEPTION WHEN OTHERS THEN
    failed := ARRAY[SQLSTATE];
  END;
  EXECUTE query INTO nulled USING document, 'null';
  EXECUTE query INTO skipped USING document, 'skip';
  EXECUTE 'SELECT array_agg(sqlstate) FROM rejects(''one'', $1)' INTO listed USING document;
  IF (nulled, skipped, listed) IS DISTINCT FROM (coalesce(plain, '{NULL}'), plain, failed) THEN
    RETURN format('inconsistent: %s', (plain, nulled, skipped, listed));
  END IF;
  RETURN coalesce('!' || failed[1], plain[1]);
END $$;

-- Only wrong answers are listed.
SELECT count(*), array_agg((value, type, keys, got)) FILTER (WHERE got IS DISTINCT FROM expected)
FROM (VALUES
  -- parsing
  ($$' 42 '$$, 'int', '{}', '42'),
  ($$'4.2'$$, 'int', '{}', '!22P02'),
  ($$'40000'$$, 'smallint', '{}', '!22003'),
  ($$'1234.5'$$, 'numeric(4,2)', '{}', '!22003'),
  ($$'2026-02-30'$$, 'date', '{}', '!22008'),
  ($$'yes'$$, 'boolean', '{}', 't'),
  ($$'glad'$$, 'mood', '{}', 'glad'),
  ($$'mad'$$, 'mood', '{}', '!22P02'),
  ($$'1'$$, 'positive', '{}', '1'),
  ($$'0'$$, 'positive', '{}', '!23514'),
  ($$-1$$, 'positive', '{}', '!23514'),
  ($$'{1,2}'$$, 'int[]', '{}', '{1,2}'),
  ($$'{"a":'$$, 'jsonb', '{}', '!22P02'),
  -- blank text
  ($$''$$, 'int', '{}', NULL),
  ($$E' \t\n'$$, 'date', '{}', NULL),
  ($$' '::char(3)$$, 'boolean', '{}', NULL),
  ($$''$$, 'mood', '{}', NULL),
  ($$''$$, 'jsonb', '{}', NULL),
  ($$''$$, 'bytea', '{}', NULL),
  ($$''$$, 'int[]', '{}', NULL),
  ($$''::varchar(9)$$, 'text', '{}', ''),
  ($$' '$$, 'varchar(3)', '{}', ' '),
  ($$ARRAY['1', '', NULL]$$, 'int[]', '{}', '{1,NULL,NULL}'),
  -- nullIf
  ($$'-'$$, 'int', '{"nullIf": ["-", "n/a"]}', NULL),
  ($$'-1'$$, 'int', '{"nullIf": ["-", "n/a"]}', '-1'),
  ($$'N/A'$$, 'int', '{"nullIf": ["-", "n/a"]}', '!22P02'),
  ($$'it''s \'$$, 'text', '{"nullIf": ["it''s \\"]}', NULL),
  ($$'none'$$, 'varchar(2)', '{"nullIf": ["none"]}', NULL),
  ($$'nonetheless'$$, 'varchar(4)', '{"nullIf": ["none"]}', 'none'),
  ($$'"-"'::jsonb$$, 'int', '{"nullIf": ["-"]}', NULL),
  ($$ARRAY['1', '-']$$, 'int[]', '{"nullIf": ["-"]}', '{1,NULL}'),
  -- format
  ($$'02/01/2026'$$, 'date', '{"format": "DD/MM/YYYY"}', '2026-01-02'),
  ($$'31/02/2026'$$, 'date', '{"format": "DD/MM/YYYY"}', '!22008'),
  ($$'02/01'$$, 'date', '{"format": "DD/MM/YYYY"}', '!22007'),
  ($$'00/00/0000'$$, 'date', '{"format": "DD/MM/YYYY"}', '!22007'),
  ($$'202601'$$, 'date', '{"format": "YYYYMMDD"}', '!22007'),
  ($$'May 2, 2026'$$, 'date', '{"format": "Month DD, YYYY"}', '2026-05-02'),
  ($$'3:04:05.12 pm'$$, 'time', '{"format": "HH12:MI:SS.US am"}', '15:04:05.12'),
  ($$'1989 to 1990'$$, 'date', '{"format": "YYYY"}', '!22007'),
  ($$' '$$, 'date', '{"format": "DD/MM/YYYY"}', NULL),
  ($$'2.1.26 13h'$$, 'timestamp', '{"format": "DD.MM.YY HH24\"h\""}', '2026-01-02 13:00:00'),
  ($$'5.1.26'$$, 'date', '{"format": "DD.MM.YYYY"}', '!22007'),
  ($$'5.1.0026'$$, 'date', '{"format": "DD.MM.YYYY"}', '0026-01-05'),
  ($$'1,234.50'$$, 'numeric(6,2)', '{"format": "9,999.99"}', '1234.50'),
  ($$'-5'$$, 'int', '{"format": "9,999"}', '-5'),
  ($$'1250'$$, 'numeric(4,2)', '{"format": "99V99"}', '12.50'),
  ($$'12x5'$$, 'numeric(4,2)', '{"format": "99V99"}', '!22P02'),
  ($$'2026 +02'$$, 'timestamptz', '{"format": "YYYY TZH"}', '2025-12-31 22:00:00+00'),
  -- JSON
  ($$'"a\"b"'::jsonb$$, 'text', '{}', 'a"b'),
  ($$'"a\"b"'::json$$, 'text', '{}', 'a"b'),
  ($$'"null"'::jsonb$$, 'text', '{}', 'null'),
  ($$'null'::jsonb$$, 'text', '{}', NULL),
  ($$'null'::json$$, 'int', '{}', NULL),
  ($$'"7"'::jsonb$$, 'int', '{}', '7'),
  ($$'9007199254740993'::jsonb$$, 'bigint', '{}', '9007199254740993'),
  ($$'"2026-01-02"'::jsonb$$, 'date', '{}', '2026-01-02'),
  ($$'[1, "2", null]'::jsonb$$, 'int[]', '{}', '{1,2,NULL}'),
  ($$'{"a": 1}'::jsonb$$, 'text', '{}', '{"a": 1}'),
  ($$'{"a": 1}'::jsonb$$, 'int', '{}', '!22023'),
  ($$'"abc"'::jsonb$$, 'varchar(2)', '{}', 'ab'),
  ($$'100'::jsonb$$, 'varchar(2)', '{}', '!22001'),
  -- from and using
  ($$'{"a": {"b": "7"}}'::jsonb$$, 'int', '{"from": ["v", "a", "b"]}', '7'),
  ($$'{"a": [5, 6]}'::json$$, 'int', '{"from": ["v", "a", "1"]}', '6'),
  ($$'{"it''s,": "x"}'::jsonb$$, 'text', '{"from": ["v", "it''s,"]}', 'x'),
  ($$'{"a": 1}'::jsonb$$, 'int', '{"from": ["v", "b", "c"]}', NULL),
  ($$'{"a": "x"}'::jsonb$$, 'int', '{"from": ["v", "a"]}', '!22P02'),
  ($$'$5'$$, 'int', '{"using": "ltrim(v, ''$'')"}', '5'),
  ($$'$x'$$, 'int', '{"using": "ltrim(v, ''$'')"}', '!22P02'),
  ($$'$-'$$, 'int', '{"using": "ltrim(v, ''$'')", "nullIf": ["-"]}', NULL),
  ($$2$$, 'bigint', '{"using": "v + 1"}', '3'),
  ($$2$$, 'int', '{"using": "v + 1"}', '2'),
  -- other casts
  ($$12345$$, 'varchar(2)', '{}', '!22001'),
  ($$3000000000$$, 'int', '{}', '!22003'),
  ($$2.5$$, 'int', '{}', '3'),
  ($$'NaN'::float8$$, 'int', '{}', '!22003'),
  ($$'a'::char(3)$$, 'text', '{}', 'a'),
  ($$B'101'$$, 'bit(2)', '{}', '!22026'),
  ($$'5874897-01-01'::date$$, 'timestamp', '{}', '!22008'),
  ($$'[0:1][1:1]={{1},{2}}'::text[]$$, 'int[]', '{}', '[0:1][1:1]={{1},{2}}'),
  ($$ARRAY[1, 40000]$$, 'smallint[]', '{}', '!22003')
) cases(value, type, keys, expected), converted(value, type, keys::jsonb) got;

-- A number is read as it is written, or not at all
SET lc_numeric = 'C';
SET lc_monetary = 'C';
SELECT count(*), array_agg((format, value, got)) FILTER (WHERE got IS DISTINCT FROM expected)
FROM (VALUES
  ('9,999.99', '{"1234.5": "1234.5", " -1,234.50 ": "-1234.50", "+7": "7", ".5": "0.5", "5.": "5", "0": "0",
                 "-0.00": "0.00", "007": "7", "1.500": "1.500"}',
   '{"1,5", "0,5", ",5", "1.234", "1.500,00", "1.2.3", "12345", "(5)", "12x", "5-", "5.-", "--5", "1e3", "NaN", "1,.5"}'),
  ('9G999G999D99', '{"-12,345": "-12345"}', '{"1.500.000", "1234,567", "1.234,50"}'),
  ('FM9,999.99', '{"1,234.56": "1234.56", "1,234": "1234"}', '{}'),
  ('999 999.99', '{"1 250.00": "1250.00", "100.00": "100.00", ".05": "0.05"}', '{"12 50", "1,250.00"}'),
  ($$9'999.99$$, $${"1'234.50": "1234.50", "500.00": "500.00"}$$, '{}'),
  ('0,999', '{"0,005": "5", "5": "5"}', '{}'),
  ('99999', '{}', '{"12,50", "5.0", ".5", ">5", "<5", "~5", "5%", "XIV"}'),
  ('99999V99', '{"0012345": "123.45", "5": "0.05"}', '{"1.5"}'),
  ('$9,999.99', '{"-$5.00": "-5.00", "$-5.00": "-5.00"}', '{"-$-5"}'),
  ('999.9%', '{"+12.5%": "12.5", "-0.0%": "0.0"}', '{}'),
  ('S999', '{"+5": "5", "-5": "-5"}', '{"-+5"}'),
  ('FM"USD"999.99', '{"USD0.50": "0.50", "USD.5": "0.5", "0.50": "0.50"}', '{}'),
  ('FM"руб."999.99', '{"руб.5.50": "5.50", "руб.5": "5", "5": "5", ".5": "0.5"}', '{}'),
  ('L9,999.99', '{"$1,234.50": "1234.50", "-$5": "-5", "€.50": "0.50"}', '{"−12.50", "€,50", "$5M", "50¢", "5k"}'),
  ('999" lb"', '{"5 lb": "5", "-5 lb": "-5", "5": "5"}', '{"5 kg", "5 l", "$5"}'),
  ('"Rs."9.99', '{"Rs.5.25": "5.25", "Rs.5": "5", "Rs. .5": "0.5"}', '{}'),
  ('"No-"999', '{"No-5": "5"}', '{}'),
  ('999MI', '{"5-": "-5", "5": "5"}', '{}'),
  ('999PR', '{"<5>": "-5"}', '{"<5"}')
) formats(format, good, bad),
  LATERAL (SELECT * FROM json_each_text(good::json) UNION ALL SELECT unnest(bad::text[]), '!22P02') cases(value, expected),
  converted(quote_literal(value), 'numeric', jsonb_build_object('format', format)) got;

-- So is a time, in any zone
SET TimeZone = 'Europe/Berlin';
SELECT count(*), array_agg((format, value, got)) FILTER (WHERE got IS DISTINCT FROM expected)
FROM (VALUES
  ('timestamptz', 'YYYY-MM-DD HH24:MI', '{"2020-03-05 10:00": "2020-03-05 10:00:00+01",
     "2020-7-5 9:00": "2020-07-05 09:00:00+02"}', '{"2020-03-05 10:00 PST", "2020-03-05"}'),
  ('timestamptz', 'YYYY-MM-DD"T"HH24:MI"Z"', '{"2020-03-05T10:00Z": "2020-03-05 11:00:00+01"}', '{"2020-03-05T10:00EST"}'),
  ('timestamptz', 'YYYY-MM-DD HH24:MI TZH:TZM', '{"2020-03-05 10:00-03:30": "2020-03-05 14:30:00+01",
     "2020-03-05 10:00 +0200": "2020-03-05 09:00:00+01", "2020-03-05 10:00Z": "2020-03-05 11:00:00+01"}',
   '{"2020-00-00 10:00 +02:00", "2020-03-05 10:00", "2020-03-05 10:00 02:00"}'),
  ('timestamptz', 'Dy Mon DD HH24:MI:SS TZ YYYY', '{"Thu Mar 05 10:00:00 PST 2020": "2020-03-05 19:00:00+01",
     "THU MAR 5 10:00:00 -0800 2020": "2020-03-05 19:00:00+01"}', '{"Fri Mar 05 10:00:00 PST 2020"}'),
  ('date', 'YYYY-MM-DD OF', '{"2020-03-05 +02": "2020-03-05"}', '{}'),
  ('date', '"as of" YYYY-MM-DD', '{"as of 2020-10-05": "2020-10-05"}', '{"as of 2020-00-00", "up to 2020-10-05"}'),
  ('date', 'DD.MM.YYYY', '{"1. 10. 2020": "2020-10-01", "10/10/2021": "2021-10-10"}', '{"05.03.20201", "05.03.-2020"}'),
  ('date', 'MonYYYY', '{"Mar2020": "2020-03-01"}', '{"Mar-2020"}'),
  ('date', 'YYYY BC', '{"44 BC": "0044-01-01 BC"}', '{}'),
  ('date', 'IYYY-"W"IW-ID', '{"2020-W10-4": "2020-03-05"}', '{"20-W10-4"}'),
  ('time', 'HH24:MI:SS.MS', '{"1:00:00.5": "01:00:00.5", "10:00:00.050": "10:00:00.05"}', '{"10:00:00.000500", "10:00:00.0123"}'),
  ('time', 'HH24:MI:SS.FF3', '{"10:00:00.120000": "10:00:00.12"}', '{"10:00:00.000100"}')
) formats(type, format, good, bad),
  LATERAL (SELECT * FROM json_each_text(good::json) UNION ALL SELECT unnest(bad::text[]), '!22007') cases(value, expected),
  converted(quote_literal(value), type, jsonb_build_object('format', format)) got;
SET TimeZone = 'UTC';

-- A pattern that would misread is an error, whatever on_error says
CREATE FUNCTION refused(type text, format text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  PERFORM conform_sql('one', jsonb_build_array(jsonb_build_object('name', 'v', 'type', type, 'format', format)), on_error => 'null');
  RETURN false;
EXCEPTION WHEN invalid_parameter_value OR syntax_error THEN
  RETURN SQLERRM LIKE 'invalid "format" of "v"%';
END $$;
SELECT count(*), array_agg(format) FILTER (WHERE NOT refused(type, format))
FROM (VALUES ('numeric', '{"9.999,99", "9 999,99", "9EEEE", "RN", ".99", "9.9.9", "(999)", "999-", "000V00"}'),
             ('time', '{"HH:MI", "HH24 TZM", "TZH HH24 TZM"}')) types(type, formats), unnest(formats::text[]) format;

-- What to_char writes reads back as the same number
SELECT count(*), array_agg((format, number, got)) FILTER (WHERE got IS DISTINCT FROM number::text)
FROM unnest('{0.00, 0.05, -0.50, 1.00, -10.00, 100.00, 999.99, -1000.00, 20000.10, 123456.78}'::numeric[]) number,
  unnest(ARRAY['999G999D99', 'FM999,999.99', '000 000.00', '999 999.99S', 'SG999999.99', 'L999,999.99PR',
    'FM"USD "999990.00MI', '999999.999" d.l."']) format,
  converted(quote_literal(to_char(number, format)), 'numeric(8,2)', jsonb_build_object('format', format)) got;

-- Text is the same under any styles
SET DateStyle = 'German';
SET IntervalStyle = sql_standard;
SET extra_float_digits = -10;
SET bytea_output = escape;
SELECT converted(value, 'text', '{}')
FROM unnest(ARRAY[$$'2026-01-02'::date$$, $$'1 day 2 hours'::interval$$, $$0.123456789012::float8$$,
                  $$'\x41'::bytea$$, $$'{2026-01-02}'::date[]$$]) value;
SET DateStyle = 'ISO, MDY';

-- A format reads a local time that the session's zone lacks
SET TimeZone = 'Europe/Berlin';
SELECT converted($$'2026-03-29 02:30'$$, 'timestamp', '{"format": "YYYY-MM-DD HH24:MI"}');

-- Only 'skip' checks nullable, on every column, listed or not; rejects has a row for each reason
CREATE TABLE feed (id int, n text, day text);
INSERT INTO feed VALUES (1, '1', '2026-01-01'), (2, '', NULL), (3, 'x', 'y'), (4, '4', 'z'), (5, '5', '');
\set fields '[{"name": "id", "type": "int"}, {"name": "n", "type": "int", "nullable": false}, {"name": "day", "type": "date"}]'
SELECT * FROM conform('feed', :'fields') t(id int, n int) WHERE id < 3;
SELECT * FROM conform('feed', :'fields', on_error => 'null') t(id int, n int, day date);
SELECT * FROM conform('feed', :'fields', on_error => 'SKIP') t(id int);
SELECT source_row, path, value, sqlstate, message <> '' FROM rejects('feed', :'fields') ORDER BY source_row -> 'id', path;

-- A NOT NULL domain never holds a NULL
\set VERBOSITY sqlstate
SELECT * FROM conform('feed', '[{"name": "n", "type": "present"}]', on_error => 'skip') t(n present) WHERE n > 1;
SELECT * FROM conform('feed', '[{"name": "n", "type": "present"}]', on_error => 'null') t(n present);
DO $$
BEGIN
  PERFORM count(new) FROM conform('feed', '[{"name": "new", "type": "present"}]') t(new present);
  RAISE 'filled with NULL';
EXCEPTION WHEN not_null_violation OR datatype_mismatch THEN
END $$;

-- 'skip' could not test a volatile value and return the same one
SELECT * FROM conform_to_jsonb('feed', '[{"name": "r", "type": "int", "using": "random()", "nullable": false}]',
                               on_error => 'skip');

-- A default is not cut to fit
SELECT * FROM conform_to_jsonb('feed', '[{"name": "new", "type": "varchar(2)", "default": "''abc''"}]');

-- on_error hides bad values, not a failure of the server
CREATE FUNCTION out_of_space(int) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
CREATE DOMAIN unlucky AS int CHECK (VALUE IS NULL OR out_of_space(VALUE));
SELECT * FROM conform('feed', '[{"name": "n", "type": "unlucky"}]', on_error => 'null') t(n unlucky);

DROP SCHEMA conform_values CASCADE;
