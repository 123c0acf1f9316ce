BEGIN;
SET LOCAL lock_timeout = '5000ms';
SET LOCAL standard_conforming_strings = 'on';
SET LOCAL datestyle = 'ISO, MDY';
SET LOCAL intervalstyle = 'postgres';
SET LOCAL timezone = 'UTC';

-- take down view public.legacy_amounts
DROP VIEW public.legacy_amounts;

-- add column given, to be filled
ALTER TABLE public.legacy ADD COLUMN given text;

-- add column user_id, to be filled
ALTER TABLE public.legacy ADD COLUMN user_id bigint;

-- change column id from integer to bigint; change column total from text to numeric(12,2), unless a value would be lost; change column day from text to date, unless a value would be lost; change column quantity from text to public.positive, unless a value would be lost; fill column given; fill column user_id; change column home from public.raw_address to jsonb, unless a value would be lost
ALTER TABLE public.legacy ALTER COLUMN id TYPE bigint, ALTER COLUMN amount TYPE numeric(12,2) USING reconcile.convert(amount, NULL::numeric(12,2), '{"path": "total", "exact": true, "nullIf": ["n/a"]}')::numeric(12,2), ALTER COLUMN day TYPE date USING reconcile.convert(day, NULL::date, '{"path": "day", "exact": true, "format": "DD.MM.YYYY"}'), ALTER COLUMN quantity TYPE public.positive USING reconcile.convert_serial(quantity, (NULL::public.positive[])[1], '{"path": "quantity", "exact": true}'), ALTER COLUMN given TYPE text USING split_part(name, ' '::text, 1), ALTER COLUMN user_id TYPE bigint USING reconcile.convert((payload #> ARRAY['user', 'id']), NULL::bigint, '{"path": "user_id", "exact": true}'), ALTER COLUMN home TYPE jsonb USING reconcile.convert_serial(home, NULL::jsonb, '{"path": "home", "exact": true}');

-- drop column name
ALTER TABLE public.legacy DROP COLUMN name;

-- put back view public.legacy_amounts; its column id changes from integer to bigint; its column amount changes from text to numeric(12,2)
CREATE VIEW public.legacy_amounts AS SELECT legacy.id,
    legacy.amount
   FROM public.legacy;

-- keep the owner of public.legacy_amounts
ALTER VIEW public.legacy_amounts OWNER TO postgres;

-- rename column amount to total
ALTER TABLE public.legacy RENAME COLUMN amount TO total;

COMMIT;

