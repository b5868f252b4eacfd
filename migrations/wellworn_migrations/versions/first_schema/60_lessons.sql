-- One row a space. Every change to the space's lessons raises `revision`, so writers take turns and a server's copy
-- can tell what it lacks. `cleared` is the revision of the last removal.
CREATE TABLE lesson_shelves (
    org_id uuid NOT NULL,
    space_id uuid PRIMARY KEY,
    revision bigint NOT NULL,
    cleared bigint NOT NULL,
    FOREIGN KEY (org_id, space_id) REFERENCES spaces (org_id, id) ON DELETE CASCADE
);
CALL guard_by_space('lesson_shelves');

CREATE TABLE lessons (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    project text,
    key text NOT NULL,
    revision bigint NOT NULL,
    kind text NOT NULL CHECK (kind IN ('fix', 'command', 'names', 'written')),
    source text NOT NULL CHECK (source IN ('mined', 'agent', 'model', 'person')),
    "when" text NOT NULL,
    text text NOT NULL,
    trigger jsonb,
    name_index bytea,
    state text NOT NULL CHECK (state IN ('active', 'review', 'paused')),
    reason text,
    pinned boolean NOT NULL DEFAULT false,
    -- A person has taken charge of its words, so the miners leave them alone.
    curated boolean NOT NULL DEFAULT false,
    author_id uuid REFERENCES members ON DELETE SET NULL,
    -- Who else has edited it, in order, each with a written lesson's words before their first edit.
    edits jsonb NOT NULL DEFAULT '[]',
    origin text,
    sessions integer NOT NULL DEFAULT 0,
    people integer NOT NULL DEFAULT 0,
    weight double precision NOT NULL DEFAULT 2,
    seen_at timestamptz NOT NULL DEFAULT now(),
    created_at timestamptz NOT NULL DEFAULT now(),
    measured_since timestamptz NOT NULL DEFAULT '1970-01-01Z',
    chances integer NOT NULL DEFAULT 0,
    delivered integer NOT NULL DEFAULT 0,
    followed integer NOT NULL DEFAULT 0,
    failed integer NOT NULL DEFAULT 0,
    effect jsonb,
    vector bytea,
    embedded_by text,
    UNIQUE NULLS NOT DISTINCT (space_id, key, project),
    FOREIGN KEY (org_id, space_id) REFERENCES spaces (org_id, id) ON DELETE CASCADE
);
CREATE INDEX lessons_by_revision ON lessons (space_id, revision);
CALL guard_by_space('lessons');
CREATE TRIGGER burying AFTER DELETE ON lessons REFERENCING OLD TABLE AS gone
    FOR EACH STATEMENT EXECUTE FUNCTION bury_ids();

-- What one session shows, sealed, in the space whose lesson it may become. Only its person can read it, and a
-- transaction that has said that it is comparing that one space's candidates.
CREATE TABLE lesson_candidates (
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    session_id uuid NOT NULL REFERENCES sessions ON DELETE CASCADE,
    key text NOT NULL,
    member_id uuid NOT NULL,
    project text,
    source text NOT NULL,
    sealed bytea NOT NULL,
    good boolean NOT NULL,
    echo boolean NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (session_id, space_id, key),
    FOREIGN KEY (org_id, space_id) REFERENCES spaces (org_id, id) ON DELETE CASCADE
);
CREATE INDEX lesson_candidates_by_key ON lesson_candidates (space_id, key, project, at);
ALTER TABLE lesson_candidates ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON lesson_candidates
    USING (member_id = ANY ((SELECT nullif(current_setting('wellworn.read', true), '')::uuid[])::uuid[]))
    WITH CHECK (
        ARRAY[member_id, space_id] <@ (SELECT nullif(current_setting('wellworn.write', true), '')::uuid[])
    );
CREATE POLICY compared ON lesson_candidates
    USING (space_id = (SELECT nullif(current_setting('wellworn.comparing', true), '')::uuid));

-- What a session was offered, in its person's space.
CREATE TABLE advice_log (
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    session_id uuid NOT NULL REFERENCES sessions ON DELETE CASCADE,
    lesson_id uuid NOT NULL REFERENCES lessons ON DELETE CASCADE,
    moment text NOT NULL,
    status text NOT NULL CHECK (status IN ('withheld', 'offered', 'delivered')),
    score double precision NOT NULL,
    why text NOT NULL,
    held_out boolean,
    names bigint[] NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (session_id, lesson_id, moment),
    FOREIGN KEY (org_id, space_id) REFERENCES spaces (org_id, id) ON DELETE CASCADE
);
CREATE INDEX advice_log_by_lesson ON advice_log (lesson_id);
CALL guard_by_space('advice_log');

-- How a lesson fared in a session, in the lesson's space: ids and numbers only.
CREATE TABLE lesson_trials (
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    session_id uuid NOT NULL REFERENCES sessions ON DELETE CASCADE,
    lesson_id uuid NOT NULL REFERENCES lessons ON DELETE CASCADE,
    member_id uuid NOT NULL,
    -- Whether it was served at its first chance; null if it had none. Later chances depend on how the work went.
    served boolean,
    delivered boolean NOT NULL,
    -- Null if the session did not run the advised command.
    worked boolean,
    baseline bigint NOT NULL,
    reward double precision,
    judged boolean NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (session_id, lesson_id),
    FOREIGN KEY (org_id, space_id) REFERENCES spaces (org_id, id) ON DELETE CASCADE
);
CREATE INDEX lesson_trials_by_lesson ON lesson_trials (lesson_id, at);
CREATE INDEX lesson_trials_by_member ON lesson_trials (space_id, member_id);
CREATE INDEX lesson_trials_rated ON lesson_trials (space_id, at) WHERE reward IS NOT NULL;
CALL guard_by_space('lesson_trials');

-- How a session went, in the space of its scope: ids and numbers only.
CREATE TABLE session_results (
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    session_id uuid PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    project text,
    advice integer NOT NULL,
    errors integer NOT NULL,
    recurred integer NOT NULL,
    held_out boolean,
    reward double precision,
    judged boolean NOT NULL,
    at timestamptz NOT NULL,
    FOREIGN KEY (org_id, space_id) REFERENCES spaces (org_id, id) ON DELETE CASCADE
);
CREATE INDEX session_results_by_time ON session_results (space_id, at);
CALL guard_by_space('session_results');

-- A model's reading of a session, in its person's space.
CREATE TABLE judgements (
    org_id uuid NOT NULL,
    space_id uuid NOT NULL,
    session_id uuid PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    task_kind text NOT NULL,
    reward double precision,
    -- The size of the trace that was judged.
    trace_bytes integer NOT NULL,
    reflected_at timestamptz,
    FOREIGN KEY (org_id, space_id) REFERENCES spaces (org_id, id) ON DELETE CASCADE
);
CALL guard_by_space('judgements');
