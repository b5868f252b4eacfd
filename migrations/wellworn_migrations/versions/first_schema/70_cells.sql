-- A cell's text is its episode, in the org's space for cells. While it is public, a copy of that episode lives in its
-- home, the space of the key that created it, and so joins ordinary recall. A deleted cell has neither.
CREATE TABLE cells (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    episode_id uuid UNIQUE REFERENCES episodes ON DELETE SET NULL,
    home_id uuid REFERENCES spaces ON DELETE SET NULL,
    copy_id uuid REFERENCES episodes ON DELETE SET NULL,
    type text NOT NULL CHECK (type IN ('episodic', 'semantic', 'procedural')),
    metadata json NOT NULL,
    owner_id text NOT NULL,
    owner_type text NOT NULL,
    created_by text NOT NULL,
    -- The members whose words it may hold.
    author_ids uuid[] NOT NULL DEFAULT '{}',
    session_id text,
    status text NOT NULL CHECK (status IN ('active', 'stale', 'archived', 'deleted')),
    created_at timestamptz NOT NULL DEFAULT now(),
    last_accessed_at timestamptz,
    last_updated_at timestamptz,
    expires_at timestamptz,
    importance double precision NOT NULL,
    confidence double precision NOT NULL,
    decay_rate double precision NOT NULL,
    access_count bigint NOT NULL,
    scoring_edits timestamptz[] NOT NULL,
    readable_by text[] NOT NULL,
    writable_by text[] NOT NULL,
    public boolean NOT NULL,
    source_type text,
    source_ref text,
    extraction_method text,
    FOREIGN KEY (org_id, space_id) REFERENCES spaces (org_id, id) ON DELETE CASCADE
);
CREATE INDEX cells_by_age ON cells (space_id, id);
CREATE INDEX cells_by_owner ON cells (space_id, owner_id, id);
CREATE INDEX cells_by_copy ON cells (copy_id) WHERE copy_id IS NOT NULL;
CALL guard_by_space('cells');
