-- The working tier: a session's scratchpad. Like its trace, it is sealed and lives in its person's space.
CREATE TABLE working_items (
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    session_id uuid NOT NULL REFERENCES sessions ON DELETE CASCADE,
    key text NOT NULL,
    sealed bytea NOT NULL,
    bytes integer NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (session_id, key),
    FOREIGN KEY (org_id, space_id) REFERENCES spaces (org_id, id) ON DELETE CASCADE
);
CALL guard_by_space('working_items');
