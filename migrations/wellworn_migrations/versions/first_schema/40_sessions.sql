-- A session lives in its person's space, whatever its scope. `scope_space_id` is where its note and lessons may go.
CREATE TABLE sessions (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    scope_space_id uuid NOT NULL,
    project text,
    harness text NOT NULL,
    external_id text NOT NULL,
    task bytea,
    outcome bytea,
    reward double precision,
    reason bytea,
    started_at timestamptz NOT NULL,
    active_at timestamptz NOT NULL DEFAULT now(),
    ended_at timestamptz,
    rewarded_at timestamptz,
    trace_bytes integer NOT NULL DEFAULT 0,
    step_count integer NOT NULL DEFAULT 0,
    next_seq bigint NOT NULL DEFAULT 0,
    last_step_at timestamptz,
    UNIQUE (space_id, harness, external_id),
    FOREIGN KEY (org_id, space_id) REFERENCES spaces (org_id, id) ON DELETE CASCADE
);
CREATE INDEX sessions_by_space ON sessions (space_id, id);
CALL guard_by_space('sessions');

-- A step that gave way to newer ones keeps its row and loses its bytes, so that a replay adds nothing.
CREATE TABLE steps (
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    session_id uuid NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq bigint NOT NULL,
    sealed bytea,
    PRIMARY KEY (session_id, seq),
    FOREIGN KEY (org_id, space_id) REFERENCES spaces (org_id, id) ON DELETE CASCADE
);
CALL guard_by_space('steps');
