-- The working tier: a session's scratchpad. Like its trace, it is sealed and lives in its person's space.
CREATE TABLE working_items (
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    session_id uuid NOT NULL REFERENCES sessions ON DELETE CASCADE,
    key text NOT NULL,
    sealed bytea NOT NULL,
    bytes integer NOT NULL,
    expires_at timestamptz NOT NULL,
    -- The episodes that it cites, or was promoted to.
    episode_ids uuid[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (session_id, key),
    FOREIGN KEY (org_id, space_id) REFERENCES spaces (org_id, id) ON DELETE CASCADE
);
CREATE INDEX working_items_by_episode ON working_items USING gin (episode_ids);
CALL guard_by_space('working_items');

-- As the owner, because the copy of a shared episode may be in anyone's working memory.
CREATE FUNCTION drop_working_copies() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM working_items WHERE episode_ids && ARRAY(SELECT id FROM gone);
    RETURN NULL;
END $$;
CREATE TRIGGER dropping_copies AFTER DELETE ON episodes REFERENCING OLD TABLE AS gone
    FOR EACH STATEMENT EXECUTE FUNCTION drop_working_copies();
