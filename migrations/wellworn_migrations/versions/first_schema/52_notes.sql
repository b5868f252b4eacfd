-- A note's text is a document of episodes, in its person's space or, when shared, the team's. These rows are the
-- person's. A note whose episode is null was forgotten or withdrawn, and is never written again.
CREATE TABLE notes (
    session_id uuid NOT NULL REFERENCES sessions ON DELETE CASCADE,
    shared boolean NOT NULL,
    space_id uuid NOT NULL,
    note_space_id uuid NOT NULL,
    episode_id uuid REFERENCES episodes ON DELETE SET NULL,
    PRIMARY KEY (session_id, shared)
);
CREATE INDEX notes_by_episode ON notes (episode_id);
CALL guard_by_space('notes');

-- As the owner, because its person may have left the team since.
CREATE FUNCTION drop_note_episodes() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM episodes WHERE space_id = OLD.note_space_id AND document = 'note:' || OLD.session_id AND kind = 'note';
    RETURN NULL;
END $$;
CREATE TRIGGER dropping_episodes AFTER DELETE ON notes FOR EACH ROW EXECUTE FUNCTION drop_note_episodes();

-- What a model has made of a trace so far, sealed like the trace.
CREATE TABLE summaries (
    session_id uuid PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    space_id uuid NOT NULL,
    next_seq bigint NOT NULL,
    sealed bytea NOT NULL
);
CALL guard_by_space('summaries');

-- A name in a note that the agent can only have had from this episode. Null: the episode was forgotten.
CREATE TABLE borrowings (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    session_id uuid NOT NULL REFERENCES sessions ON DELETE CASCADE,
    digest bytea NOT NULL,
    episode_id uuid REFERENCES episodes ON DELETE SET NULL,
    UNIQUE (session_id, digest, episode_id)
);
CREATE INDEX borrowings_by_episode ON borrowings (episode_id);
CALL guard_by_space('borrowings');

-- Whoever's notes they are, they go at once, and are written again without that name.
CREATE FUNCTION drop_borrowing_notes() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM notes WHERE session_id = NEW.session_id AND episode_id IS NOT NULL;
    INSERT INTO jobs (org_id, space_id, kind, target, periodic)
    SELECT org_id, id, 'write_note', NEW.session_id, false FROM spaces WHERE id = NEW.space_id
    ON CONFLICT (space_id, kind, target, state) DO UPDATE SET periodic = false;
    RETURN NULL;
END $$;
CREATE TRIGGER dropping_notes AFTER UPDATE OF episode_id ON borrowings FOR EACH ROW
    EXECUTE FUNCTION drop_borrowing_notes();
