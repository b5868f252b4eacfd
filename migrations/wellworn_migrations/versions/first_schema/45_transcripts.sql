-- A part is replaced as it grows, so it has one version. A forgotten part keeps its row and loses its bytes.
CREATE TABLE transcript_parts (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    session_id uuid NOT NULL REFERENCES sessions ON DELETE CASCADE,
    part integer NOT NULL,
    sealed bytea,
    bytes integer NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (session_id, part),
    FOREIGN KEY (org_id, space_id) REFERENCES spaces (org_id, id) ON DELETE CASCADE
);
CREATE INDEX transcript_parts_by_space ON transcript_parts (space_id, session_id);
CALL guard_by_space('transcript_parts');
