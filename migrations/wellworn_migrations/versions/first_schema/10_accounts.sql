-- The identity tables have no row-level security: they are what a caller's reach is worked out from.
CREATE TABLE orgs (
    id uuid PRIMARY KEY,
    name text NOT NULL UNIQUE,
    settings jsonb NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE people (
    id uuid PRIMARY KEY,
    email text NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE teams (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL REFERENCES orgs ON DELETE CASCADE,
    name text NOT NULL,
    settings jsonb NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (org_id, name),
    UNIQUE (org_id, id)
);

-- A member with no person is a service.
CREATE TABLE members (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL REFERENCES orgs ON DELETE CASCADE,
    person_id uuid REFERENCES people,
    name text NOT NULL,
    role text NOT NULL CHECK (role IN ('owner', 'admin', 'member')),
    joined_at timestamptz NOT NULL DEFAULT now(),
    removed_at timestamptz,
    UNIQUE (person_id, org_id),
    UNIQUE (org_id, id)
);

CREATE TABLE team_members (
    org_id uuid NOT NULL,
    member_id uuid NOT NULL,
    team_id uuid NOT NULL,
    admin boolean NOT NULL DEFAULT false,
    joined_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- Null while someone whom another member added has not accepted. The team's shared projects pass them by.
    accepted_at timestamptz,
    PRIMARY KEY (member_id, team_id),
    FOREIGN KEY (org_id, member_id) REFERENCES members (org_id, id) ON DELETE CASCADE,
    FOREIGN KEY (org_id, team_id) REFERENCES teams (org_id, id) ON DELETE CASCADE
);

-- A space has the id of its org, team or member. An org has one more, for memory cells, which no scope names.
CREATE TABLE spaces (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL REFERENCES orgs ON DELETE CASCADE,
    scope text NOT NULL CHECK (scope IN ('org', 'team', 'mine')),
    UNIQUE (org_id, id)
);

CREATE TABLE shares (
    id uuid PRIMARY KEY,
    team_id uuid NOT NULL REFERENCES teams ON DELETE CASCADE,
    pattern text NOT NULL,
    shared_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (team_id, pattern)
);

-- Every bearer secret: API keys, OAuth access tokens and the console's cookies.
CREATE TABLE credentials (
    id uuid PRIMARY KEY,
    digest bytea NOT NULL UNIQUE,
    kind text NOT NULL CHECK (kind IN ('key', 'token', 'cookie')),
    member_id uuid NOT NULL REFERENCES members ON DELETE CASCADE,
    name text NOT NULL,
    abilities text[] NOT NULL,
    space_id uuid REFERENCES spaces ON DELETE CASCADE,
    agent text,
    resource text,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    last_used_at timestamptz
);
CREATE INDEX credentials_by_member ON credentials (member_id);
