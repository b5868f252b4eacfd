CREATE EXTENSION IF NOT EXISTS vector;

CREATE TABLE store (
    mode text NOT NULL CHECK (mode IN ('local', 'team')),
    role_password text NOT NULL
);
CREATE UNIQUE INDEX store_has_one_row ON store ((true));

CREATE TABLE data_keys (
    id integer PRIMARY KEY,
    wrapped bytea NOT NULL
);

-- Outside a transaction that set it, a setting reads as '' or is missing; either way no row passes.
-- The sub-selects make PostgreSQL read it once a statement.
CREATE PROCEDURE guard_by_space(name regclass) LANGUAGE plpgsql AS $$
DECLARE
    test text := $t$ space_id = ANY ((SELECT nullif(current_setting('wellworn.%s', true), '')::uuid[])::uuid[]) $t$;
BEGIN
    EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', name);
    EXECUTE format('CREATE POLICY reads ON %s FOR SELECT USING (%s)', name, format(test, 'read'));
    EXECUTE format('CREATE POLICY inserts ON %s FOR INSERT WITH CHECK (%s)', name, format(test, 'write'));
    EXECUTE format('CREATE POLICY updates ON %s FOR UPDATE USING (%s)', name, format(test, 'write'));
    EXECUTE format('CREATE POLICY deletes ON %s FOR DELETE USING (%s)', name, format(test, 'write'));
END $$;

-- For what belongs to an org and to none of its spaces.
CREATE PROCEDURE guard_by_org(name regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', name);
    EXECUTE format(
        $p$ CREATE POLICY own_org ON %s
            USING (org_id = (SELECT nullif(current_setting('wellworn.org', true), '')::uuid)) $p$,
        name
    );
END $$;
