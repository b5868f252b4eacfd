-- Only what a model wrote is stored, from one space's memory. The rest of a brief is put together when it is read.
CREATE TABLE briefs (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    project text,
    subject_key text COLLATE "C" NOT NULL,
    subject text NOT NULL,
    lines jsonb NOT NULL DEFAULT '[]',
    basis text[] NOT NULL DEFAULT '{}',
    news bigint NOT NULL DEFAULT 0,
    written_at timestamptz,
    asked_at timestamptz NOT NULL DEFAULT now(),
    refresh_asked_at timestamptz,
    UNIQUE NULLS NOT DISTINCT (space_id, subject_key, project),
    FOREIGN KEY (org_id, space_id) REFERENCES spaces (org_id, id) ON DELETE CASCADE
);
CALL guard_by_space('briefs');

-- Every episode that the model was shown, cited or not.
CREATE TABLE brief_sources (
    space_id uuid NOT NULL,
    brief_id uuid NOT NULL REFERENCES briefs ON DELETE CASCADE,
    episode_id uuid NOT NULL REFERENCES episodes ON DELETE CASCADE,
    PRIMARY KEY (brief_id, episode_id)
);
CREATE INDEX brief_sources_by_episode ON brief_sources (episode_id);
CALL guard_by_space('brief_sources');

CREATE FUNCTION drop_briefs_of_episode() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM briefs WHERE id = OLD.brief_id AND NOT EXISTS (SELECT FROM episodes WHERE id = OLD.episode_id);
    RETURN NULL;
END $$;
CREATE TRIGGER dropping_briefs AFTER DELETE ON brief_sources FOR EACH ROW EXECUTE FUNCTION drop_briefs_of_episode();

CREATE FUNCTION drop_briefs_of_claims() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM briefs WHERE id IN (SELECT brief_id FROM brief_sources JOIN gone USING (episode_id));
    RETURN NULL;
END $$;
CREATE TRIGGER dropping_briefs AFTER DELETE ON claims REFERENCING OLD TABLE AS gone
    FOR EACH STATEMENT EXECUTE FUNCTION drop_briefs_of_claims();
