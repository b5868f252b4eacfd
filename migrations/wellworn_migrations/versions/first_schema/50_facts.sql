-- A claim is what one episode says. A fact is a run of claims that agree, and has the id of the first one written.
-- Every word lives in a row that points to its episode, so forgetting needs no help to reach it.
CREATE TABLE claims (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    episode_id uuid NOT NULL REFERENCES episodes ON DELETE CASCADE,
    project text,
    end_user text,
    subject text NOT NULL,
    attribute text NOT NULL,
    value text NOT NULL,
    quote text NOT NULL,
    subject_key text COLLATE "C" NOT NULL,
    attribute_key text COLLATE "C" NOT NULL,
    value_key text COLLATE "C" NOT NULL,
    links boolean NOT NULL,
    denies boolean NOT NULL,
    found_by text NOT NULL,
    slot uuid NOT NULL,
    stated_from timestamptz NOT NULL,
    stated_until timestamptz,
    utc_offset smallint NOT NULL,
    -- The rest is worked out from the claims of the slot.
    settled boolean NOT NULL,
    fact_id uuid,
    valid_from timestamptz NOT NULL,
    valid_to timestamptz,
    superseded_by uuid,
    support integer NOT NULL,
    FOREIGN KEY (org_id, space_id) REFERENCES spaces (org_id, id) ON DELETE CASCADE
);
CREATE INDEX claims_by_episode ON claims (episode_id);
CREATE INDEX claims_by_slot ON claims (slot);
CREATE INDEX claims_by_subject ON claims (space_id, subject_key, value_key);
CREATE INDEX claims_unsettled ON claims (space_id) WHERE NOT settled;
CREATE INDEX facts_by_space ON claims (space_id, id) WHERE fact_id = id;
CREATE INDEX facts_by_support ON claims (space_id, project, support, id) WHERE fact_id = id;
-- The graph is walked in these two alone.
CREATE INDEX links_out ON claims (org_id, subject_key, value_key) INCLUDE (space_id, project, valid_from, valid_to, id)
    WHERE fact_id = id AND links;
CREATE INDEX links_in ON claims (org_id, value_key, subject_key) INCLUDE (space_id, project, valid_from, valid_to, id)
    WHERE fact_id = id AND links;
CALL guard_by_space('claims');

CREATE TABLE mentions (
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    episode_id uuid NOT NULL REFERENCES episodes ON DELETE CASCADE,
    subject_key text COLLATE "C" NOT NULL,
    subject text NOT NULL,
    kind text NOT NULL,
    project text,
    occurred_at timestamptz NOT NULL,
    PRIMARY KEY (episode_id, subject_key)
);
CREATE INDEX mentions_by_subject ON mentions (space_id, subject_key, occurred_at);
CALL guard_by_space('mentions');

-- An episode waits here for the rules, then for a model: for as long as it takes, if none is named yet.
CREATE TABLE unread (
    episode_id uuid PRIMARY KEY REFERENCES episodes ON DELETE CASCADE,
    space_id uuid NOT NULL,
    seq bigint NOT NULL,
    stage text NOT NULL DEFAULT 'rules' CHECK (stage IN ('rules', 'model', 'aside')),
    passages_read integer NOT NULL DEFAULT 0
);
CREATE INDEX unread_in_order ON unread (space_id, stage, seq);
CALL guard_by_space('unread');

CREATE FUNCTION queue_episodes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO unread (episode_id, space_id, seq) VALUES (NEW.id, NEW.space_id, NEW.seq);
    RETURN NULL;
END $$;
CREATE TRIGGER queueing AFTER INSERT ON episodes FOR EACH ROW WHEN (NEW.kind <> 'cell')
    EXECUTE FUNCTION queue_episodes();

CREATE FUNCTION facts_gone() RETURNS bigint LANGUAGE sql
    RETURN coalesce(nullif(current_setting('wellworn.facts_gone', true), ''), '0')::bigint;

-- However a claim goes, what remains in its slot is worked out again.
CREATE FUNCTION unsettle_claims() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('facts of ' || space_id, 0))
    FROM (SELECT DISTINCT space_id FROM gone ORDER BY space_id) touched;
    -- For the report of what was forgotten: a fact that has a source left did not go.
    PERFORM set_config('wellworn.facts_gone', (facts_gone() + count(DISTINCT fact_id))::text, true) FROM gone
    WHERE NOT EXISTS (SELECT FROM claims WHERE slot = gone.slot AND fact_id = gone.fact_id);
    WITH remaining AS (UPDATE claims SET settled = false WHERE slot IN (SELECT slot FROM gone)
        AND space_id IN (SELECT id FROM spaces) RETURNING org_id, space_id)
    INSERT INTO jobs (org_id, space_id, kind, target, periodic)
    SELECT DISTINCT org_id, space_id, 'scan_episodes', space_id, false FROM remaining
    ON CONFLICT (space_id, kind, target, state) DO UPDATE SET periodic = false;
    RETURN NULL;
END $$;
CREATE TRIGGER unsettling AFTER DELETE ON claims REFERENCING OLD TABLE AS gone
    FOR EACH STATEMENT EXECUTE FUNCTION unsettle_claims();

CREATE FUNCTION drop_proposed_facts() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM episodes WHERE space_id = OLD.space_id AND origin = 'session:' || OLD.id AND kind = 'fact';
    RETURN NULL;
END $$;
CREATE TRIGGER dropping_facts AFTER DELETE ON sessions FOR EACH ROW EXECUTE FUNCTION drop_proposed_facts();
