-- All that the catalog says about the schema m, except the types of columns.
CREATE VIEW facts (fact) AS
  WITH rel AS (SELECT * FROM pg_class WHERE relnamespace = 'm'::regnamespace AND relname !~ '^(facts|earlier)$')
  SELECT concat_ws(' ', relname, relkind, relpersistence, relowner::regrole, relispopulated, relreplident,
      relrowsecurity, relforcerowsecurity, obj_description(oid, 'pg_class'),
      ARRAY(SELECT unnest(reloptions) ORDER BY 1), (SELECT reloptions FROM pg_class toast WHERE toast.oid = rel.reltoastrelid),
      ARRAY(SELECT unnest(coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)))::text ORDER BY 1))
    FROM rel
  UNION ALL
  SELECT concat_ws(' ', relname, attname, attacl, attcollation, attstorage, attcompression, nullif(attstattarget, -1),
      ARRAY(SELECT o FROM unnest(attoptions) o WHERE o !~ '^pg_attver'), col_description(attrelid, attnum),
      pg_get_expr(adbin, adrelid))
    FROM rel JOIN pg_attribute ON attrelid = rel.oid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attnum > 0 AND NOT attisdropped AND relkind NOT IN ('i', 'I')
  UNION ALL
  SELECT concat_ws(' ', pg_get_indexdef(indexrelid), indisvalid, indisclustered, indisreplident)
    FROM rel JOIN pg_index ON indrelid = rel.oid
  UNION ALL
  SELECT concat_ws(' ', relname, conname, pg_get_constraintdef(c.oid), obj_description(c.oid, 'pg_constraint'))
    FROM rel JOIN pg_constraint c ON conrelid = rel.oid WHERE contype <> 'n'
  UNION ALL
  SELECT concat_ws(' ', pg_get_triggerdef(g.oid), tgenabled, obj_description(g.oid, 'pg_trigger'))
    FROM rel JOIN pg_trigger g ON tgrelid = rel.oid WHERE NOT tgisinternal
  UNION ALL
  SELECT concat_ws(' ', pg_get_ruledef(r.oid), ev_enabled, obj_description(r.oid, 'pg_rewrite'))
    FROM rel JOIN pg_rewrite r ON ev_class = rel.oid
  UNION ALL
  SELECT concat_ws(' ', relname, polname, polcmd, polpermissive, polroles, pg_get_expr(polqual, polrelid),
      pg_get_expr(polwithcheck, polrelid), obj_description(p.oid, 'pg_policy'))
    FROM rel JOIN pg_policy p ON polrelid = rel.oid;

-- Migrate after the setup, and list the facts that were lost or gained.
CREATE FUNCTION kept(requested jsonb, setup text, policy text = 'RELAXED', strategy text = NULL) RETURNS text
  RETURN outcome(requested, setup || '; CREATE TABLE earlier AS TABLE facts', $$
    SELECT coalesce(string_agg(change, E'\n' ORDER BY change COLLATE "C"), 'all kept') FROM (
      SELECT 'lost ' || fact FROM (TABLE earlier EXCEPT ALL TABLE facts) f UNION ALL
      SELECT 'gained ' || fact FROM (TABLE facts EXCEPT ALL TABLE earlier) f) c (change)$$, policy, strategy);

CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
