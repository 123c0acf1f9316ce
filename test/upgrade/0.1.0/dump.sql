--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: Back Office; Type: SCHEMA; Schema: -; Owner: clerk
--

CREATE SCHEMA "Back Office";


ALTER SCHEMA "Back Office" OWNER TO clerk;

--
-- Name: reconcile; Type: SCHEMA; Schema: -; Owner: postgres
--

CREATE SCHEMA reconcile;


ALTER SCHEMA reconcile OWNER TO postgres;

--
-- Name: reconcile; Type: EXTENSION; Schema: -; Owner: -
--

CREATE EXTENSION IF NOT EXISTS reconcile WITH SCHEMA reconcile;


--
-- Name: EXTENSION reconcile; Type: COMMENT; Schema: -; Owner: 
--

COMMENT ON EXTENSION reconcile IS 'migrate tables, or conform their rows, to a requested schema';


--
-- Name: address; Type: TYPE; Schema: public; Owner: postgres
--

CREATE TYPE public.address AS (
	zip integer,
	city character varying(6)
);


ALTER TYPE public.address OWNER TO postgres;

--
-- Name: mood; Type: TYPE; Schema: public; Owner: postgres
--

CREATE TYPE public.mood AS ENUM (
    'glad',
    'sad'
);


ALTER TYPE public.mood OWNER TO postgres;

--
-- Name: positive; Type: DOMAIN; Schema: public; Owner: postgres
--

CREATE DOMAIN public.positive AS integer
	CONSTRAINT positive_check CHECK ((VALUE > 0));


ALTER DOMAIN public.positive OWNER TO postgres;

--
-- Name: raw_address; Type: TYPE; Schema: public; Owner: postgres
--

CREATE TYPE public.raw_address AS (
	city text,
	zip text,
	floor integer
);


ALTER TYPE public.raw_address OWNER TO postgres;

--
-- Name: legacy_document(); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.legacy_document() RETURNS jsonb
    LANGUAGE sql IMMUTABLE
    RETURN '[{"name": "id", "type": "bigint"}, {"name": "total", "type": "numeric(12,2)", "nullIf": "n/a", "renamedFrom": "amount"}, {"name": "day", "type": "date", "format": "DD.MM.YYYY"}, {"name": "quantity", "type": "positive"}, {"name": "given", "type": "text", "using": "split_part(name, '' '', 1)"}, {"from": ["payload", "user", "id"], "name": "user_id", "type": "bigint"}, {"name": "payload", "type": "jsonb"}, {"name": "home", "type": "jsonb"}]'::jsonb;


ALTER FUNCTION public.legacy_document() OWNER TO postgres;

--
-- Name: my_build(); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.my_build() RETURNS TABLE(relation text, action text, written bigint)
    LANGUAGE sql
    BEGIN ATOMIC
 SELECT build.relation,
     build.action,
     build.written
    FROM reconcile.build() build(relation, action, reason, written);
END;


ALTER FUNCTION public.my_build() OWNER TO postgres;

--
-- Name: my_cast_kind(); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.my_cast_kind() RETURNS text
    LANGUAGE sql
    RETURN reconcile.cast_kind('int'::text, 'bigint'::text);


ALTER FUNCTION public.my_cast_kind() OWNER TO postgres;

--
-- Name: my_load(text); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.my_load(target text) RETURNS bigint
    LANGUAGE sql
    BEGIN ATOMIC
 SELECT write.written
    FROM reconcile.write(my_load.target, 'sales'::text, 'OVERWRITE'::text) write(written, deleted, skipped);
 SELECT write_query.written
    FROM reconcile.write_query(my_load.target, 'SELECT 1 AS total'::text, 'APPEND'::text) write_query(written, deleted, skipped);
END;


ALTER FUNCTION public.my_load(target text) OWNER TO postgres;

--
-- Name: my_matches(text); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.my_matches(relation text) RETURNS boolean
    LANGUAGE sql
    RETURN reconcile.matches(relation, reconcile.requested_schema(relation));


ALTER FUNCTION public.my_matches(relation text) OWNER TO postgres;

--
-- Name: my_release(text, jsonb); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.my_release(relation text, document jsonb) RETURNS integer
    LANGUAGE sql
    BEGIN ATOMIC
 SELECT count(*) AS count
    FROM reconcile.migrate(my_release.relation, my_release.document) migrate(step, sql, reason, lock, rewrite, scan, bytes, destructive, transactional);
 SELECT reconcile.create_view((relation || '_view'::text), relation, document) AS create_view;
 SELECT reconcile.register(relation) AS register;
END;


ALTER FUNCTION public.my_release(relation text, document jsonb) OWNER TO postgres;

--
-- Name: my_round_trip(regclass); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.my_round_trip(relation regclass) RETURNS SETOF text
    LANGUAGE sql
    BEGIN ATOMIC
 SELECT reconcile.field_names(reconcile.import_schema(reconcile.export_schema(reconcile.schema_of(relation), 'spark'::text))) AS field_names;
END;


ALTER FUNCTION public.my_round_trip(relation regclass) OWNER TO postgres;

--
-- Name: my_totals(text); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.my_totals(source text) RETURNS SETOF numeric
    LANGUAGE sql STABLE
    BEGIN ATOMIC
 SELECT t.total
    FROM reconcile.conform(my_totals.source, '[{"name": "total", "type": "numeric"}]'::jsonb) t(total numeric);
END;


ALTER FUNCTION public.my_totals(source text) OWNER TO postgres;

--
-- Name: shout(text); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.shout(text) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN (upper($1) || '!'::text);


ALTER FUNCTION public.shout(text) OWNER TO postgres;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: feed; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public.feed (
    id integer NOT NULL,
    amount text,
    price text,
    day text,
    seen text,
    code text,
    quantity text,
    feeling text,
    home public.raw_address,
    sizes text[],
    payload jsonb,
    note text
);


ALTER TABLE public.feed OWNER TO postgres;

--
-- Name: clean_feed; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.clean_feed AS
 SELECT feed.id,
    feed.amount,
    feed.price,
    feed.day,
    feed.seen,
    feed.code,
    feed.quantity,
    feed.feeling,
    feed.home,
    feed.sizes,
    feed.payload,
    feed.note
   FROM public.feed
  WHERE (feed.id <= 2);


ALTER TABLE public.clean_feed OWNER TO postgres;

--
-- Name: customers; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public.customers (
    id integer NOT NULL,
    mail text,
    phone text
);


ALTER TABLE public.customers OWNER TO postgres;

--
-- Name: daily; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public.daily (
    day date,
    total numeric
);


ALTER TABLE public.daily OWNER TO postgres;

--
-- Name: drifting; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public.drifting (
    id integer,
    label text,
    weight bigint
);


ALTER TABLE public.drifting OWNER TO postgres;

--
-- Name: late_skip; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.late_skip AS
 SELECT t.id,
    t.total,
    t.price,
    t.day,
    t.seen,
    t.code,
    t.quantity,
    t.feeling,
    t.home,
    t.sizes,
    t.user_id,
    t.items,
    t.tags,
    t."Loud Note",
    t.channel
   FROM reconcile.conform('public.feed'::text, '{"fields": [{"name": "id", "type": "bigint", "nullable": false}, {"name": "total", "type": "numeric(12,2)", "nullIf": ["n/a", "-"], "renamedFrom": "amount"}, {"name": "price", "type": "numeric(8,2)", "format": "9,999.99"}, {"name": "day", "type": "date", "format": "DD.MM.YYYY"}, {"name": "seen", "type": "timestamp with time zone", "format": "YYYY-MM-DD HH24:MI TZH:TZM"}, {"name": "code", "type": "character(3)"}, {"name": "quantity", "type": "public.positive"}, {"name": "feeling", "type": "public.mood"}, {"name": "home", "type": {"kind": "struct", "name": "public.address", "fields": [{"name": "zip", "type": "integer"}, {"name": "city", "type": "character varying(6)"}]}}, {"name": "sizes", "type": "smallint[]"}, {"from": ["payload", "user", "id"], "name": "user_id", "type": "bigint"}, {"from": ["payload", "items"], "name": "items", "type": {"kind": "array", "elementType": {"kind": "struct", "fields": [{"name": "price", "type": "numeric(6,2)"}, {"name": "qty", "type": "integer"}]}}}, {"from": ["payload", "tags"], "name": "tags", "type": {"kind": "map", "keyType": "text", "valueType": "integer"}}, {"name": "Loud Note", "type": "text", "using": "public.shout(note)"}, {"name": "channel", "type": "text", "default": "''web''::text"}], "keepShape": true}'::jsonb, 'ADD_REMOVE_COLUMNS'::text, 'CAST_ALWAYS'::text, 'PAD_AND_TRUNCATE'::text, 'skip'::text) t(id bigint, total numeric(12,2), price numeric(8,2), day date, seen timestamp with time zone, code character(3), quantity public.positive, feeling public.mood, home public.address, sizes smallint[], user_id bigint, items jsonb, tags jsonb, "Loud Note" text, channel text);


ALTER TABLE public.late_skip OWNER TO postgres;

--
-- Name: kept; Type: MATERIALIZED VIEW; Schema: public; Owner: postgres
--

CREATE MATERIALIZED VIEW public.kept AS
 SELECT late_skip.id,
    late_skip.total
   FROM public.late_skip
  WITH NO DATA;


ALTER TABLE public.kept OWNER TO postgres;

--
-- Name: late_clean; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.late_clean AS
 SELECT t.id,
    t.total,
    t.price,
    t.day,
    t.seen,
    t.code,
    t.quantity,
    t.feeling,
    t.home,
    t.sizes,
    t.user_id,
    t.items,
    t.tags,
    t."Loud Note",
    t.channel
   FROM reconcile.conform('public.clean_feed'::text, '{"fields": [{"name": "id", "type": "bigint", "nullable": false}, {"name": "total", "type": "numeric(12,2)", "nullIf": ["n/a", "-"], "renamedFrom": "amount"}, {"name": "price", "type": "numeric(8,2)", "format": "9,999.99"}, {"name": "day", "type": "date", "format": "DD.MM.YYYY"}, {"name": "seen", "type": "timestamp with time zone", "format": "YYYY-MM-DD HH24:MI TZH:TZM"}, {"name": "code", "type": "character(3)"}, {"name": "quantity", "type": "public.positive"}, {"name": "feeling", "type": "public.mood"}, {"name": "home", "type": {"kind": "struct", "name": "public.address", "fields": [{"name": "zip", "type": "integer"}, {"name": "city", "type": "character varying(6)"}]}}, {"name": "sizes", "type": "smallint[]"}, {"from": ["payload", "user", "id"], "name": "user_id", "type": "bigint"}, {"from": ["payload", "items"], "name": "items", "type": {"kind": "array", "elementType": {"kind": "struct", "fields": [{"name": "price", "type": "numeric(6,2)"}, {"name": "qty", "type": "integer"}]}}}, {"from": ["payload", "tags"], "name": "tags", "type": {"kind": "map", "keyType": "text", "valueType": "integer"}}, {"name": "Loud Note", "type": "text", "using": "public.shout(note)"}, {"name": "channel", "type": "text", "default": "''web''::text"}], "keepShape": true}'::jsonb, 'ADD_REMOVE_COLUMNS'::text, 'CAST_ALWAYS'::text, 'PAD_AND_TRUNCATE'::text, 'error'::text) t(id bigint, total numeric(12,2), price numeric(8,2), day date, seen timestamp with time zone, code character(3), quantity public.positive, feeling public.mood, home public.address, sizes smallint[], user_id bigint, items jsonb, tags jsonb, "Loud Note" text, channel text);


ALTER TABLE public.late_clean OWNER TO postgres;

--
-- Name: late_error; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.late_error AS
 SELECT t.id,
    t.total,
    t.price,
    t.day,
    t.seen,
    t.code,
    t.quantity,
    t.feeling,
    t.home,
    t.sizes,
    t.user_id,
    t.items,
    t.tags,
    t."Loud Note",
    t.channel
   FROM reconcile.conform('public.feed'::text, '{"fields": [{"name": "id", "type": "bigint", "nullable": false}, {"name": "total", "type": "numeric(12,2)", "nullIf": ["n/a", "-"], "renamedFrom": "amount"}, {"name": "price", "type": "numeric(8,2)", "format": "9,999.99"}, {"name": "day", "type": "date", "format": "DD.MM.YYYY"}, {"name": "seen", "type": "timestamp with time zone", "format": "YYYY-MM-DD HH24:MI TZH:TZM"}, {"name": "code", "type": "character(3)"}, {"name": "quantity", "type": "public.positive"}, {"name": "feeling", "type": "public.mood"}, {"name": "home", "type": {"kind": "struct", "name": "public.address", "fields": [{"name": "zip", "type": "integer"}, {"name": "city", "type": "character varying(6)"}]}}, {"name": "sizes", "type": "smallint[]"}, {"from": ["payload", "user", "id"], "name": "user_id", "type": "bigint"}, {"from": ["payload", "items"], "name": "items", "type": {"kind": "array", "elementType": {"kind": "struct", "fields": [{"name": "price", "type": "numeric(6,2)"}, {"name": "qty", "type": "integer"}]}}}, {"from": ["payload", "tags"], "name": "tags", "type": {"kind": "map", "keyType": "text", "valueType": "integer"}}, {"name": "Loud Note", "type": "text", "using": "public.shout(note)"}, {"name": "channel", "type": "text", "default": "''web''::text"}], "keepShape": true}'::jsonb, 'ADD_REMOVE_COLUMNS'::text, 'CAST_ALWAYS'::text, 'PAD_AND_TRUNCATE'::text, 'error'::text) t(id bigint, total numeric(12,2), price numeric(8,2), day date, seen timestamp with time zone, code character(3), quantity public.positive, feeling public.mood, home public.address, sizes smallint[], user_id bigint, items jsonb, tags jsonb, "Loud Note" text, channel text);


ALTER TABLE public.late_error OWNER TO postgres;

--
-- Name: late_lenient; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.late_lenient AS
 SELECT t.id,
    t.label,
    t.weight,
    t.gone
   FROM reconcile.conform('public.drifting'::text, '{"fields": [{"name": "label", "type": "character varying(2)"}], "keepShape": true}'::jsonb, 'IGNORE'::text, 'IGNORE'::text, 'TRUNCATE'::text, 'error'::text) t(id integer, label character varying(2), weight integer, gone text);


ALTER TABLE public.late_lenient OWNER TO postgres;

--
-- Name: late_null; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.late_null AS
 SELECT t.id,
    t.total,
    t.price,
    t.day,
    t.seen,
    t.code,
    t.quantity,
    t.feeling,
    t.home,
    t.sizes,
    t.user_id,
    t.items,
    t.tags,
    t."Loud Note",
    t.channel
   FROM reconcile.conform('public.feed'::text, '{"fields": [{"name": "id", "type": "bigint", "nullable": false}, {"name": "total", "type": "numeric(12,2)", "nullIf": ["n/a", "-"], "renamedFrom": "amount"}, {"name": "price", "type": "numeric(8,2)", "format": "9,999.99"}, {"name": "day", "type": "date", "format": "DD.MM.YYYY"}, {"name": "seen", "type": "timestamp with time zone", "format": "YYYY-MM-DD HH24:MI TZH:TZM"}, {"name": "code", "type": "character(3)"}, {"name": "quantity", "type": "public.positive"}, {"name": "feeling", "type": "public.mood"}, {"name": "home", "type": {"kind": "struct", "name": "public.address", "fields": [{"name": "zip", "type": "integer"}, {"name": "city", "type": "character varying(6)"}]}}, {"name": "sizes", "type": "smallint[]"}, {"from": ["payload", "user", "id"], "name": "user_id", "type": "bigint"}, {"from": ["payload", "items"], "name": "items", "type": {"kind": "array", "elementType": {"kind": "struct", "fields": [{"name": "price", "type": "numeric(6,2)"}, {"name": "qty", "type": "integer"}]}}}, {"from": ["payload", "tags"], "name": "tags", "type": {"kind": "map", "keyType": "text", "valueType": "integer"}}, {"name": "Loud Note", "type": "text", "using": "public.shout(note)"}, {"name": "channel", "type": "text", "default": "''web''::text"}], "keepShape": true}'::jsonb, 'ADD_REMOVE_COLUMNS'::text, 'CAST_ALWAYS'::text, 'PAD_AND_TRUNCATE'::text, 'null'::text) t(id bigint, total numeric(12,2), price numeric(8,2), day date, seen timestamp with time zone, code character(3), quantity public.positive, feeling public.mood, home public.address, sizes smallint[], user_id bigint, items jsonb, tags jsonb, "Loud Note" text, channel text);


ALTER TABLE public.late_null OWNER TO postgres;

--
-- Name: late_stacked; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.late_stacked AS
 SELECT t.total
   FROM reconcile.conform('public.late_null'::text, '{"fields": [{"name": "total", "type": "text"}], "keepShape": true}'::jsonb, 'ADD_REMOVE_COLUMNS'::text, 'CAST_ALWAYS'::text, 'PAD_AND_TRUNCATE'::text, 'error'::text) t(total text);


ALTER TABLE public.late_stacked OWNER TO postgres;

--
-- Name: legacy; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public.legacy (
    id integer NOT NULL,
    amount text,
    day text,
    quantity text,
    name text,
    payload jsonb,
    home public.raw_address
);


ALTER TABLE public.legacy OWNER TO postgres;

--
-- Name: legacy_amounts; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.legacy_amounts AS
 SELECT legacy.id,
    legacy.amount
   FROM public.legacy;


ALTER TABLE public.legacy_amounts OWNER TO postgres;

--
-- Name: my_conform; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.my_conform AS
 SELECT t.id,
    t.total
   FROM reconcile.conform('feed'::text, '[{"name": "id", "type": "bigint", "nullable": false}, {"name": "total", "type": "numeric(12,2)", "nullIf": ["n/a", "-"], "renamedFrom": "amount"}, {"name": "price", "type": "numeric(8,2)", "format": "9,999.99"}, {"name": "day", "type": "date", "format": "DD.MM.YYYY"}, {"name": "seen", "type": "timestamptz", "format": "YYYY-MM-DD HH24:MI TZH:TZM"}, {"name": "code", "type": "char(3)"}, {"name": "quantity", "type": "positive"}, {"name": "feeling", "type": "mood"}, {"name": "home", "type": {"kind": "struct", "name": "address", "fields": [{"name": "zip", "type": "integer"}, {"name": "city", "type": "varchar(6)"}]}}, {"name": "sizes", "type": "array<smallint>"}, {"from": ["payload", "user", "id"], "name": "user_id", "type": "bigint"}, {"from": ["payload", "items"], "name": "items", "type": "array<struct<price:numeric(6,2),qty:int>>"}, {"from": ["payload", "tags"], "name": "tags", "type": "map<string,int>"}, {"name": "Loud Note", "type": "text", "using": "shout(note)"}, {"name": "channel", "type": "text", "default": "''web''"}]'::jsonb, on_error => 'null'::text) t(id bigint, total numeric(12,2));


ALTER TABLE public.my_conform OWNER TO postgres;

--
-- Name: sales; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public.sales (
    day date,
    total numeric(12,2)
);


ALTER TABLE public.sales OWNER TO postgres;

--
-- Name: my_conform_as; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.my_conform_as AS
 SELECT conform_as.day,
    conform_as.total
   FROM reconcile.conform_as(NULL::public.sales, 'sums'::text) conform_as(day, total);


ALTER TABLE public.my_conform_as OWNER TO postgres;

--
-- Name: my_contracts; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.my_contracts AS
 SELECT contracts.relation,
    contracts.version,
    contracts.owner,
    contracts.requested,
    contracts.source,
    contracts.mode,
    contracts.partition,
    contracts.policies,
    contracts.search_path,
    contracts.registered_at,
    contracts.registered_by
   FROM reconcile.contracts;


ALTER TABLE public.my_contracts OWNER TO postgres;

--
-- Name: my_diff; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.my_diff AS
 SELECT diff.object,
    diff.path,
    diff.change,
    diff.actual,
    diff.requested,
    diff.required
   FROM reconcile.diff('legacy'::text, public.legacy_document(), 'STRICT'::text) diff(object, path, change, actual, requested, required);


ALTER TABLE public.my_diff OWNER TO postgres;

--
-- Name: my_fields; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.my_fields AS
 SELECT explode.path,
    explode.type,
    explode.nullable,
    explode.field
   FROM reconcile.explode(reconcile.schema_of('public.sales'::regclass)) explode(path, type, nullable, field);


ALTER TABLE public.my_fields OWNER TO postgres;

--
-- Name: my_history; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.my_history AS
 SELECT history.relation,
    history.status,
    history.previous,
    history.changed_at,
    history.version,
    history.differences
   FROM reconcile.history;


ALTER TABLE public.my_history OWNER TO postgres;

--
-- Name: my_inferred; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.my_inferred AS
 SELECT reconcile.field_names(reconcile.infer_schema(clean_feed.payload)) AS name
   FROM public.clean_feed;


ALTER TABLE public.my_inferred OWNER TO postgres;

--
-- Name: my_json; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.my_json AS
 SELECT t.document
   FROM reconcile.conform_to_jsonb('clean_feed'::text, '[{"name": "id", "type": "bigint", "nullable": false}, {"name": "total", "type": "numeric(12,2)", "nullIf": ["n/a", "-"], "renamedFrom": "amount"}, {"name": "price", "type": "numeric(8,2)", "format": "9,999.99"}, {"name": "day", "type": "date", "format": "DD.MM.YYYY"}, {"name": "seen", "type": "timestamptz", "format": "YYYY-MM-DD HH24:MI TZH:TZM"}, {"name": "code", "type": "char(3)"}, {"name": "quantity", "type": "positive"}, {"name": "feeling", "type": "mood"}, {"name": "home", "type": {"kind": "struct", "name": "address", "fields": [{"name": "zip", "type": "integer"}, {"name": "city", "type": "varchar(6)"}]}}, {"name": "sizes", "type": "array<smallint>"}, {"from": ["payload", "user", "id"], "name": "user_id", "type": "bigint"}, {"from": ["payload", "items"], "name": "items", "type": "array<struct<price:numeric(6,2),qty:int>>"}, {"from": ["payload", "tags"], "name": "tags", "type": "map<string,int>"}, {"name": "Loud Note", "type": "text", "using": "shout(note)"}, {"name": "channel", "type": "text", "default": "''web''"}]'::jsonb) t(document);


ALTER TABLE public.my_json OWNER TO postgres;

--
-- Name: my_merged; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.my_merged AS
 SELECT reconcile.field_names(reconcile.merge_schemas_agg(reconcile.schema_of((relation.relation)::regclass))) AS name
   FROM unnest('{sales,drifting}'::text[]) relation(relation);


ALTER TABLE public.my_merged OWNER TO postgres;

--
-- Name: my_plan; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.my_plan AS
 SELECT plan.step,
    plan.sql,
    plan.reason,
    plan.lock,
    plan.rewrite,
    plan.scan,
    plan.bytes,
    plan.destructive,
    plan.transactional
   FROM reconcile.plan('sales'::text, '[{"name": "shop", "type": "text"}]'::jsonb) plan(step, sql, reason, lock, rewrite, scan, bytes, destructive, transactional);


ALTER TABLE public.my_plan OWNER TO postgres;

--
-- Name: my_preflight; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.my_preflight AS
 SELECT preflight.path,
    preflight.problem,
    preflight.rows,
    preflight.example
   FROM reconcile.preflight('legacy'::text, public.legacy_document(), 'STRICT'::text) preflight(path, problem, rows, example);


ALTER TABLE public.my_preflight OWNER TO postgres;

--
-- Name: my_read; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.my_read AS
 SELECT t.day
   FROM reconcile.read('public.sales'::regclass, '[{"name": "day", "type": "text"}]'::jsonb) t(day date);


ALTER TABLE public.my_read OWNER TO postgres;

--
-- Name: my_rejects; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.my_rejects AS
 SELECT rejects.source_row,
    rejects.path,
    rejects.value,
    rejects.sqlstate,
    rejects.message
   FROM reconcile.rejects('feed'::text, '[{"name": "id", "type": "bigint", "nullable": false}, {"name": "total", "type": "numeric(12,2)", "nullIf": ["n/a", "-"], "renamedFrom": "amount"}, {"name": "price", "type": "numeric(8,2)", "format": "9,999.99"}, {"name": "day", "type": "date", "format": "DD.MM.YYYY"}, {"name": "seen", "type": "timestamptz", "format": "YYYY-MM-DD HH24:MI TZH:TZM"}, {"name": "code", "type": "char(3)"}, {"name": "quantity", "type": "positive"}, {"name": "feeling", "type": "mood"}, {"name": "home", "type": {"kind": "struct", "name": "address", "fields": [{"name": "zip", "type": "integer"}, {"name": "city", "type": "varchar(6)"}]}}, {"name": "sizes", "type": "array<smallint>"}, {"from": ["payload", "user", "id"], "name": "user_id", "type": "bigint"}, {"from": ["payload", "items"], "name": "items", "type": "array<struct<price:numeric(6,2),qty:int>>"}, {"from": ["payload", "tags"], "name": "tags", "type": "map<string,int>"}, {"name": "Loud Note", "type": "text", "using": "shout(note)"}, {"name": "channel", "type": "text", "default": "''web''"}]'::jsonb) rejects(source_row, path, value, sqlstate, message);


ALTER TABLE public.my_rejects OWNER TO postgres;

--
-- Name: my_status; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.my_status AS
 SELECT status.relation,
    status.status,
    status.since,
    status.checked_at,
    status.differences
   FROM reconcile.status;


ALTER TABLE public.my_status OWNER TO postgres;

--
-- Name: my_verify; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.my_verify AS
 SELECT verify.relation,
    verify.status,
    verify.passed,
    verify.differences
   FROM reconcile.verify() verify(relation, status, passed, differences);


ALTER TABLE public.my_verify OWNER TO postgres;

--
-- Name: sums; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.sums AS
 SELECT sales.day,
    sum(sales.total) AS total
   FROM public.sales
  GROUP BY sales.day;


ALTER TABLE public.sums OWNER TO postgres;

--
-- Name: no_sums; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.no_sums AS
 SELECT sums.day,
    sums.total
   FROM public.sums
  WHERE (sums.total < (0)::numeric);


ALTER TABLE public.no_sums OWNER TO postgres;

--
-- Name: pending_script; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.pending_script AS
 SELECT reconcile.plan_sql('legacy'::text, public.legacy_document(), 'STRICT'::text) AS plan_sql;


ALTER TABLE public.pending_script OWNER TO postgres;

--
-- Name: plain_clean; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.plain_clean AS
 SELECT (clean_feed.id)::bigint AS id,
    (reconcile.convert(clean_feed.amount, NULL::numeric(12,2), '{"path": "total", "nullIf": ["n/a", "-"], "relation": "public.clean_feed"}'::jsonb))::numeric(12,2) AS total,
    (reconcile.convert(clean_feed.price, NULL::numeric(8,2), '{"path": "price", "format": "9,999.99", "relation": "public.clean_feed"}'::jsonb))::numeric(8,2) AS price,
    reconcile.convert(clean_feed.day, NULL::date, '{"path": "day", "format": "DD.MM.YYYY", "relation": "public.clean_feed"}'::jsonb) AS day,
    reconcile.convert(clean_feed.seen, NULL::timestamp with time zone, '{"path": "seen", "format": "YYYY-MM-DD HH24:MI TZH:TZM", "relation": "public.clean_feed"}'::jsonb) AS seen,
    (clean_feed.code)::character(3) AS code,
    reconcile.convert_serial(clean_feed.quantity, (NULL::public.positive[])[1], '{"path": "quantity", "relation": "public.clean_feed"}'::jsonb) AS quantity,
    reconcile.convert(clean_feed.feeling, NULL::public.mood, '{"path": "feeling", "relation": "public.clean_feed"}'::jsonb) AS feeling,
    reconcile.convert_serial(clean_feed.home, NULL::public.address, '{"path": "home", "nested": {"fields": [{"name": "value", "type": {"kind": "struct", "name": "public.address", "fields": [{"name": "zip", "type": "integer"}, {"name": "city", "type": "character varying(6)"}]}}], "policies": {"outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}}, "relation": "public.clean_feed"}'::jsonb) AS home,
    reconcile.convert(clean_feed.sizes, NULL::smallint[], '{"path": "sizes", "relation": "public.clean_feed"}'::jsonb) AS sizes,
    reconcile.convert((clean_feed.payload #> ARRAY['user'::text, 'id'::text]), NULL::bigint, '{"path": "user_id", "relation": "public.clean_feed"}'::jsonb) AS user_id,
    reconcile.convert(NULLIF((clean_feed.payload #> ARRAY['items'::text]), 'null'::jsonb), NULL::jsonb, '{"path": "items", "nested": {"fields": [{"name": "value", "type": {"kind": "array", "elementType": {"kind": "struct", "fields": [{"name": "price", "type": "numeric(6,2)"}, {"name": "qty", "type": "integer"}]}}}], "policies": {"outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}}, "relation": "public.clean_feed"}'::jsonb) AS items,
    reconcile.convert(NULLIF((clean_feed.payload #> ARRAY['tags'::text]), 'null'::jsonb), NULL::jsonb, '{"path": "tags", "nested": {"fields": [{"name": "value", "type": {"kind": "map", "keyType": "text", "valueType": "integer"}}], "policies": {"outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}}, "relation": "public.clean_feed"}'::jsonb) AS tags,
    public.shout(clean_feed.note) AS "Loud Note",
    'web'::text AS channel
   FROM public.clean_feed;


ALTER TABLE public.plain_clean OWNER TO postgres;

--
-- Name: plain_error; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.plain_error AS
 SELECT (feed.id)::bigint AS id,
    (reconcile.convert(feed.amount, NULL::numeric(12,2), '{"path": "total", "nullIf": ["n/a", "-"], "relation": "public.feed"}'::jsonb))::numeric(12,2) AS total,
    (reconcile.convert(feed.price, NULL::numeric(8,2), '{"path": "price", "format": "9,999.99", "relation": "public.feed"}'::jsonb))::numeric(8,2) AS price,
    reconcile.convert(feed.day, NULL::date, '{"path": "day", "format": "DD.MM.YYYY", "relation": "public.feed"}'::jsonb) AS day,
    reconcile.convert(feed.seen, NULL::timestamp with time zone, '{"path": "seen", "format": "YYYY-MM-DD HH24:MI TZH:TZM", "relation": "public.feed"}'::jsonb) AS seen,
    (feed.code)::character(3) AS code,
    reconcile.convert_serial(feed.quantity, (NULL::public.positive[])[1], '{"path": "quantity", "relation": "public.feed"}'::jsonb) AS quantity,
    reconcile.convert(feed.feeling, NULL::public.mood, '{"path": "feeling", "relation": "public.feed"}'::jsonb) AS feeling,
    reconcile.convert_serial(feed.home, NULL::public.address, '{"path": "home", "nested": {"fields": [{"name": "value", "type": {"kind": "struct", "name": "public.address", "fields": [{"name": "zip", "type": "integer"}, {"name": "city", "type": "character varying(6)"}]}}], "policies": {"outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}}, "relation": "public.feed"}'::jsonb) AS home,
    reconcile.convert(feed.sizes, NULL::smallint[], '{"path": "sizes", "relation": "public.feed"}'::jsonb) AS sizes,
    reconcile.convert((feed.payload #> ARRAY['user'::text, 'id'::text]), NULL::bigint, '{"path": "user_id", "relation": "public.feed"}'::jsonb) AS user_id,
    reconcile.convert(NULLIF((feed.payload #> ARRAY['items'::text]), 'null'::jsonb), NULL::jsonb, '{"path": "items", "nested": {"fields": [{"name": "value", "type": {"kind": "array", "elementType": {"kind": "struct", "fields": [{"name": "price", "type": "numeric(6,2)"}, {"name": "qty", "type": "integer"}]}}}], "policies": {"outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}}, "relation": "public.feed"}'::jsonb) AS items,
    reconcile.convert(NULLIF((feed.payload #> ARRAY['tags'::text]), 'null'::jsonb), NULL::jsonb, '{"path": "tags", "nested": {"fields": [{"name": "value", "type": {"kind": "map", "keyType": "text", "valueType": "integer"}}], "policies": {"outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}}, "relation": "public.feed"}'::jsonb) AS tags,
    public.shout(feed.note) AS "Loud Note",
    'web'::text AS channel
   FROM public.feed;


ALTER TABLE public.plain_error OWNER TO postgres;

--
-- Name: plain_null; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.plain_null AS
 SELECT (feed.id)::bigint AS id,
    (reconcile.convert(feed.amount, NULL::numeric(12,2), '{"path": "total", "nullIf": ["n/a", "-"], "relation": "public.feed", "nullOnError": true}'::jsonb))::numeric(12,2) AS total,
    (reconcile.convert(feed.price, NULL::numeric(8,2), '{"path": "price", "format": "9,999.99", "relation": "public.feed", "nullOnError": true}'::jsonb))::numeric(8,2) AS price,
    reconcile.convert(feed.day, NULL::date, '{"path": "day", "format": "DD.MM.YYYY", "relation": "public.feed", "nullOnError": true}'::jsonb) AS day,
    reconcile.convert(feed.seen, NULL::timestamp with time zone, '{"path": "seen", "format": "YYYY-MM-DD HH24:MI TZH:TZM", "relation": "public.feed", "nullOnError": true}'::jsonb) AS seen,
    (feed.code)::character(3) AS code,
    reconcile.convert_serial(feed.quantity, (NULL::public.positive[])[1], '{"path": "quantity", "relation": "public.feed", "nullOnError": true}'::jsonb) AS quantity,
    reconcile.convert_serial(feed.feeling, NULL::public.mood, '{"path": "feeling", "relation": "public.feed", "nullOnError": true}'::jsonb) AS feeling,
    reconcile.convert_serial(feed.home, NULL::public.address, '{"path": "home", "nested": {"fields": [{"name": "value", "type": {"kind": "struct", "name": "public.address", "fields": [{"name": "zip", "type": "integer"}, {"name": "city", "type": "character varying(6)"}]}}], "policies": {"outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}}, "relation": "public.feed", "nullOnError": true}'::jsonb) AS home,
    reconcile.convert(feed.sizes, NULL::smallint[], '{"path": "sizes", "relation": "public.feed", "nullOnError": true}'::jsonb) AS sizes,
    reconcile.convert((feed.payload #> ARRAY['user'::text, 'id'::text]), NULL::bigint, '{"path": "user_id", "relation": "public.feed", "nullOnError": true}'::jsonb) AS user_id,
    reconcile.convert(NULLIF((feed.payload #> ARRAY['items'::text]), 'null'::jsonb), NULL::jsonb, '{"path": "items", "nested": {"fields": [{"name": "value", "type": {"kind": "array", "elementType": {"kind": "struct", "fields": [{"name": "price", "type": "numeric(6,2)"}, {"name": "qty", "type": "integer"}]}}}], "policies": {"outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}}, "relation": "public.feed", "nullOnError": true}'::jsonb) AS items,
    reconcile.convert(NULLIF((feed.payload #> ARRAY['tags'::text]), 'null'::jsonb), NULL::jsonb, '{"path": "tags", "nested": {"fields": [{"name": "value", "type": {"kind": "map", "keyType": "text", "valueType": "integer"}}], "policies": {"outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}}, "relation": "public.feed", "nullOnError": true}'::jsonb) AS tags,
    public.shout(feed.note) AS "Loud Note",
    'web'::text AS channel
   FROM public.feed;


ALTER TABLE public.plain_null OWNER TO postgres;

--
-- Name: plain_skip; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.plain_skip AS
 SELECT (feed.id)::bigint AS id,
    (reconcile.convert(feed.amount, NULL::numeric(12,2), '{"path": "total", "nullIf": ["n/a", "-"], "relation": "public.feed", "nullOnError": true}'::jsonb))::numeric(12,2) AS total,
    (reconcile.convert(feed.price, NULL::numeric(8,2), '{"path": "price", "format": "9,999.99", "relation": "public.feed", "nullOnError": true}'::jsonb))::numeric(8,2) AS price,
    reconcile.convert(feed.day, NULL::date, '{"path": "day", "format": "DD.MM.YYYY", "relation": "public.feed", "nullOnError": true}'::jsonb) AS day,
    reconcile.convert(feed.seen, NULL::timestamp with time zone, '{"path": "seen", "format": "YYYY-MM-DD HH24:MI TZH:TZM", "relation": "public.feed", "nullOnError": true}'::jsonb) AS seen,
    (feed.code)::character(3) AS code,
    reconcile.convert_serial(feed.quantity, (NULL::public.positive[])[1], '{"path": "quantity", "relation": "public.feed", "nullOnError": true}'::jsonb) AS quantity,
    reconcile.convert_serial(feed.feeling, NULL::public.mood, '{"path": "feeling", "relation": "public.feed", "nullOnError": true}'::jsonb) AS feeling,
    reconcile.convert_serial(feed.home, NULL::public.address, '{"path": "home", "nested": {"fields": [{"name": "value", "type": {"kind": "struct", "name": "public.address", "fields": [{"name": "zip", "type": "integer"}, {"name": "city", "type": "character varying(6)"}]}}], "policies": {"outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}}, "relation": "public.feed", "checkNulls": true, "nullOnError": true}'::jsonb) AS home,
    reconcile.convert(feed.sizes, NULL::smallint[], '{"path": "sizes", "relation": "public.feed", "nullOnError": true}'::jsonb) AS sizes,
    reconcile.convert((feed.payload #> ARRAY['user'::text, 'id'::text]), NULL::bigint, '{"path": "user_id", "relation": "public.feed", "nullOnError": true}'::jsonb) AS user_id,
    reconcile.convert(NULLIF((feed.payload #> ARRAY['items'::text]), 'null'::jsonb), NULL::jsonb, '{"path": "items", "nested": {"fields": [{"name": "value", "type": {"kind": "array", "elementType": {"kind": "struct", "fields": [{"name": "price", "type": "numeric(6,2)"}, {"name": "qty", "type": "integer"}]}}}], "policies": {"outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}}, "relation": "public.feed", "checkNulls": true, "nullOnError": true}'::jsonb) AS items,
    reconcile.convert(NULLIF((feed.payload #> ARRAY['tags'::text]), 'null'::jsonb), NULL::jsonb, '{"path": "tags", "nested": {"fields": [{"name": "value", "type": {"kind": "map", "keyType": "text", "valueType": "integer"}}], "policies": {"outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}}, "relation": "public.feed", "checkNulls": true, "nullOnError": true}'::jsonb) AS tags,
    public.shout(feed.note) AS "Loud Note",
    'web'::text AS channel
   FROM public.feed
  WHERE (((feed.id)::bigint IS NOT NULL) AND (reconcile.convert_problem(feed.amount, NULL::numeric(12,2), '{"path": "total", "nullIf": ["n/a", "-"], "relation": "public.feed", "nullOnError": true}'::jsonb) IS NULL) AND (reconcile.convert_problem(feed.price, NULL::numeric(8,2), '{"path": "price", "format": "9,999.99", "relation": "public.feed", "nullOnError": true}'::jsonb) IS NULL) AND (reconcile.convert_problem(feed.day, NULL::date, '{"path": "day", "format": "DD.MM.YYYY", "relation": "public.feed", "nullOnError": true}'::jsonb) IS NULL) AND (reconcile.convert_problem(feed.seen, NULL::timestamp with time zone, '{"path": "seen", "format": "YYYY-MM-DD HH24:MI TZH:TZM", "relation": "public.feed", "nullOnError": true}'::jsonb) IS NULL) AND (reconcile.convert_problem_serial(feed.quantity, (NULL::public.positive[])[1], '{"path": "quantity", "relation": "public.feed", "nullOnError": true}'::jsonb) IS NULL) AND (reconcile.convert_problem_serial(feed.feeling, NULL::public.mood, '{"path": "feeling", "relation": "public.feed", "nullOnError": true}'::jsonb) IS NULL) AND (reconcile.convert_problem_serial(feed.home, NULL::public.address, '{"path": "home", "nested": {"fields": [{"name": "value", "type": {"kind": "struct", "name": "public.address", "fields": [{"name": "zip", "type": "integer"}, {"name": "city", "type": "character varying(6)"}]}}], "policies": {"outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}}, "relation": "public.feed", "checkNulls": true, "nullOnError": true}'::jsonb) IS NULL) AND (reconcile.convert_problem(feed.sizes, NULL::smallint[], '{"path": "sizes", "relation": "public.feed", "nullOnError": true}'::jsonb) IS NULL) AND (reconcile.convert_problem((feed.payload #> ARRAY['user'::text, 'id'::text]), NULL::bigint, '{"path": "user_id", "relation": "public.feed", "nullOnError": true}'::jsonb) IS NULL) AND (reconcile.convert_problem(NULLIF((feed.payload #> ARRAY['items'::text]), 'null'::jsonb), NULL::jsonb, '{"path": "items", "nested": {"fields": [{"name": "value", "type": {"kind": "array", "elementType": {"kind": "struct", "fields": [{"name": "price", "type": "numeric(6,2)"}, {"name": "qty", "type": "integer"}]}}}], "policies": {"outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}}, "relation": "public.feed", "checkNulls": true, "nullOnError": true}'::jsonb) IS NULL) AND (reconcile.convert_problem(NULLIF((feed.payload #> ARRAY['tags'::text]), 'null'::jsonb), NULL::jsonb, '{"path": "tags", "nested": {"fields": [{"name": "value", "type": {"kind": "map", "keyType": "text", "valueType": "integer"}}], "policies": {"outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}}, "relation": "public.feed", "checkNulls": true, "nullOnError": true}'::jsonb) IS NULL));


ALTER TABLE public.plain_skip OWNER TO postgres;

--
-- Name: refunds; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public.refunds (
    day date,
    total numeric
);


ALTER TABLE public.refunds OWNER TO postgres;

--
-- Data for Name: customers; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public.customers (id, mail, phone) FROM stdin;
1	a@example.com	\N
\.


--
-- Data for Name: daily; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public.daily (day, total) FROM stdin;
2026-01-01	15.00
\.


--
-- Data for Name: drifting; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public.drifting (id, label, weight) FROM stdin;
1	abcdef	10
\.


--
-- Data for Name: feed; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public.feed (id, amount, price, day, seen, code, quantity, feeling, home, sizes, payload, note) FROM stdin;
1	19.905	1,234.50	05.01.2026	2026-01-05 10:30 +02:00	abcdef	3	glad	(Amsterdam,1011,2)	{1,2}	{"tags": {"a": "1"}, "user": {"id": "7"}, "items": [{"price": "1.5", "colour": "red"}, null]}	first
2	n/a	12.00		\N	x	1	\N	\N	{}	{"user": null}	it's \\ second
3	free	much	2026-01-07	noon	y	2	sad	(Oslo,0150,)	{3}	{}	third
4	4	4.00	08.01.2026	\N	z	-4	angry	(Rome,none,)	{big}	{"user": {"id": "x"}, "items": [{"price": "dear"}]}	\N
\.


--
-- Data for Name: legacy; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public.legacy (id, amount, day, quantity, name, payload, home) FROM stdin;
1	19.90	05.01.2026	3	Ada Lovelace	{"user": {"id": "7"}}	(Oslo,150,)
2	n/a		1	Alan Turing	{}	\N
\.


--
-- Data for Name: refunds; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public.refunds (day, total) FROM stdin;
\.


--
-- Data for Name: sales; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public.sales (day, total) FROM stdin;
2026-01-01	10.00
2026-01-01	5.00
2026-01-02	7.00
\.


--
-- Data for Name: contract_dump; Type: TABLE DATA; Schema: reconcile; Owner: postgres
--

COPY reconcile.contract_dump (kind, entry) FROM stdin;
version	{"owner": "postgres", "version": 1, "policies": {"outputMode": "OVERWRITE", "buildPolicy": "SMART", "verifyPolicy": "EMPTY_AS_FAILURE", "migrationPolicy": "STRICT", "migrationStrategy": "ALTER", "outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}, "creatable": true, "partition": null, "requested": {"fields": [{"name": "id", "type": "integer", "nullable": false}, {"name": "mail", "type": "text", "nullable": true}], "indexes": [], "primaryKey": {"name": "customers_pkey", "columns": ["id"]}, "constraints": [], "description": null, "partitionBy": null}, "table_name": "customers", "schema_name": "public", "search_path": "public", "source_name": null, "registered_at": "2026-12-25T12:43:44.840057+00:00", "registered_by": "postgres", "source_schema": null}
version	{"owner": "postgres", "version": 2, "policies": {"outputMode": "OVERWRITE", "buildPolicy": "SMART", "verifyPolicy": "EMPTY_AS_FAILURE", "migrationPolicy": "STRICT", "migrationStrategy": "ALTER", "outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}, "creatable": true, "partition": null, "requested": {"fields": [{"name": "id", "type": "integer", "nullable": false}, {"name": "mail", "type": "text", "nullable": true}, {"name": "phone", "type": "text", "nullable": true}], "indexes": [], "primaryKey": {"name": "customers_pkey", "columns": ["id"]}, "constraints": [], "description": null, "partitionBy": null}, "table_name": "customers", "schema_name": "public", "search_path": "public", "source_name": null, "registered_at": "2026-12-25T12:43:44.843758+00:00", "registered_by": "postgres", "source_schema": null}
version	{"owner": "postgres", "version": 3, "policies": {"outputMode": "OVERWRITE", "buildPolicy": "SMART", "verifyPolicy": "EMPTY_AS_FAILURE", "migrationPolicy": "STRICT", "migrationStrategy": "ALTER", "outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}, "creatable": true, "partition": null, "requested": {"fields": [{"name": "id", "type": "bigint"}, {"name": "email", "type": "text", "description": "Login", "renamedFrom": "mail"}, {"name": "phone", "type": "text"}, {"name": "state", "type": "mood", "default": "'glad'", "nullable": false}], "indexes": [{"name": "customers_email", "unique": true, "columns": ["email"]}], "policies": {"migrationPolicy": "STRICT"}, "primaryKey": ["id"]}, "table_name": "customers", "schema_name": "public", "search_path": "public", "source_name": null, "registered_at": "2026-12-25T12:43:44.845101+00:00", "registered_by": "postgres", "source_schema": null}
version	{"owner": "postgres", "version": 1, "policies": {"outputMode": "OVERWRITE", "buildPolicy": "SMART", "verifyPolicy": "EMPTY_AS_FAILURE", "migrationPolicy": "RELAXED", "migrationStrategy": "ALTER", "outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}, "creatable": true, "partition": null, "requested": [{"name": "day", "type": "date"}, {"name": "total", "type": "numeric"}], "table_name": "daily", "schema_name": "public", "search_path": "public", "source_name": "sums", "registered_at": "2026-12-25T12:43:44.847624+00:00", "registered_by": "postgres", "source_schema": "public"}
version	{"owner": "postgres", "version": 1, "policies": {"outputMode": "OVERWRITE", "buildPolicy": "SMART", "verifyPolicy": "EMPTY_AS_SUCCESS", "migrationPolicy": "RELAXED", "migrationStrategy": "ALTER", "outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}, "creatable": true, "partition": {"day": "2026-01-01"}, "requested": {"fields": [{"name": "day", "type": "date"}, {"name": "total", "type": "numeric"}], "policies": {"verifyPolicy": "EMPTY_AS_SUCCESS", "useStateStore": true}}, "table_name": "refunds", "schema_name": "public", "search_path": "public", "source_name": "no_sums", "registered_at": "2026-12-25T12:43:44.848517+00:00", "registered_by": "postgres", "source_schema": "public"}
version	{"owner": "clerk", "version": 1, "policies": {"outputMode": "OVERWRITE", "buildPolicy": "SMART", "verifyPolicy": "EMPTY_AS_FAILURE", "migrationPolicy": "RELAXED", "migrationStrategy": "ALTER", "outputCharVarcharPolicy": "PAD_AND_TRUNCATE", "outputTypeMismatchPolicy": "CAST_ALWAYS", "outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}, "creatable": true, "partition": null, "requested": [{"name": "id", "type": "serial"}, {"name": "how", "type": "mood"}], "table_name": "Notes", "schema_name": "Back Office", "search_path": "\\"Back Office\\", public", "source_name": null, "registered_at": "2026-12-25T12:43:44.853751+00:00", "registered_by": "clerk", "source_schema": null}
state	{"owner": "clerk", "since": "2026-12-25T12:43:44.855335+00:00", "status": "missing", "version": 1, "checked_at": "2026-12-25T12:43:44.855335+00:00", "table_name": "Notes", "differences": [{"path": "\\"Back Office\\".\\"Notes\\"", "actual": null, "change": "missing", "object": "table", "required": true, "requested": {"fields": [{"name": "id", "type": "serial"}, {"name": "how", "type": "mood"}]}}], "schema_name": "Back Office"}
state	{"owner": "postgres", "since": "2026-12-25T12:43:44.855493+00:00", "status": "drifted", "version": 3, "checked_at": "2026-12-25T12:43:44.855493+00:00", "table_name": "customers", "differences": [{"path": "id", "actual": "integer", "change": "type", "object": "column", "required": true, "requested": "bigint"}, {"path": "email", "actual": "mail", "change": "renamed", "object": "column", "required": true, "requested": "email"}, {"path": "state", "actual": null, "change": "missing", "object": "column", "required": true, "requested": {"name": "state", "type": "public.mood", "default": "'glad'", "nullable": false}}, {"path": "email", "actual": null, "change": "description", "object": "column", "required": true, "requested": "Login"}, {"path": "customers_email", "actual": null, "change": "missing", "object": "index", "required": true, "requested": {"name": "customers_email", "unique": true, "columns": ["email"]}}], "schema_name": "public"}
state	{"owner": "postgres", "since": "2026-12-25T12:43:44.855628+00:00", "status": "ok", "version": 1, "checked_at": "2026-12-25T12:43:44.855628+00:00", "table_name": "daily", "differences": [], "schema_name": "public"}
state	{"owner": "postgres", "since": "2026-12-25T12:43:44.855731+00:00", "status": "empty", "version": 1, "checked_at": "2026-12-25T12:43:44.855731+00:00", "table_name": "refunds", "differences": [], "schema_name": "public"}
change	{"owner": "postgres", "status": "ok", "version": 1, "previous": null, "changed_at": "2026-12-25T12:43:44.841811+00:00", "table_name": "customers", "differences": [], "schema_name": "public"}
change	{"owner": "postgres", "status": "drifted", "version": 1, "previous": "ok", "changed_at": "2026-12-25T12:43:44.84329+00:00", "table_name": "customers", "differences": [{"path": "phone", "actual": {"name": "phone", "type": "text", "nullable": true}, "change": "extra", "object": "column", "required": true, "requested": null}], "schema_name": "public"}
change	{"owner": "postgres", "status": "ok", "version": 2, "previous": "drifted", "changed_at": "2026-12-25T12:43:44.84466+00:00", "table_name": "customers", "differences": [], "schema_name": "public"}
change	{"owner": "clerk", "status": "missing", "version": 1, "previous": null, "changed_at": "2026-12-25T12:43:44.855335+00:00", "table_name": "Notes", "differences": [{"path": "\\"Back Office\\".\\"Notes\\"", "actual": null, "change": "missing", "object": "table", "required": true, "requested": {"fields": [{"name": "id", "type": "serial"}, {"name": "how", "type": "mood"}]}}], "schema_name": "Back Office"}
change	{"owner": "postgres", "status": "drifted", "version": 3, "previous": "ok", "changed_at": "2026-12-25T12:43:44.855493+00:00", "table_name": "customers", "differences": [{"path": "id", "actual": "integer", "change": "type", "object": "column", "required": true, "requested": "bigint"}, {"path": "email", "actual": "mail", "change": "renamed", "object": "column", "required": true, "requested": "email"}, {"path": "state", "actual": null, "change": "missing", "object": "column", "required": true, "requested": {"name": "state", "type": "public.mood", "default": "'glad'", "nullable": false}}, {"path": "email", "actual": null, "change": "description", "object": "column", "required": true, "requested": "Login"}, {"path": "customers_email", "actual": null, "change": "missing", "object": "index", "required": true, "requested": {"name": "customers_email", "unique": true, "columns": ["email"]}}], "schema_name": "public"}
change	{"owner": "postgres", "status": "ok", "version": 1, "previous": null, "changed_at": "2026-12-25T12:43:44.855628+00:00", "table_name": "daily", "differences": [], "schema_name": "public"}
change	{"owner": "postgres", "status": "empty", "version": 1, "previous": null, "changed_at": "2026-12-25T12:43:44.855731+00:00", "table_name": "refunds", "differences": [], "schema_name": "public"}
build	{"owner": "postgres", "version": 1, "written": 1, "built_at": "2026-12-25T12:43:44.852439+00:00", "partition": {}, "table_name": "daily", "schema_name": "public"}
build	{"owner": "postgres", "version": 1, "written": 0, "built_at": "2026-12-25T12:43:44.853088+00:00", "partition": {"day": "2026-01-01"}, "table_name": "refunds", "schema_name": "public"}
\.


--
-- Name: customers customers_pkey; Type: CONSTRAINT; Schema: public; Owner: postgres
--

ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (id);


--
-- Name: feed feed_pkey; Type: CONSTRAINT; Schema: public; Owner: postgres
--

ALTER TABLE ONLY public.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (id);


--
-- Name: legacy legacy_pkey; Type: CONSTRAINT; Schema: public; Owner: postgres
--

ALTER TABLE ONLY public.legacy
    ADD CONSTRAINT legacy_pkey PRIMARY KEY (id);


--
-- Name: kept; Type: MATERIALIZED VIEW DATA; Schema: public; Owner: postgres
--

REFRESH MATERIALIZED VIEW public.kept;


--
-- PostgreSQL database dump complete
--


