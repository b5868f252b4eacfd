-- Registered clients, and the last copy of each client's document. One that nobody has approved expires.
CREATE TABLE oauth_clients (
    id text PRIMARY KEY,
    description jsonb NOT NULL,
    secret_digest bytea,
    fresh_until timestamptz,
    expires_at timestamptz
);
CREATE INDEX oauth_clients_by_expiry ON oauth_clients (expires_at);

-- One consent: what a member lets a client do.
CREATE TABLE grants (
    id uuid PRIMARY KEY,
    member_id uuid NOT NULL REFERENCES members ON DELETE CASCADE,
    client_id text NOT NULL,
    name text NOT NULL,
    abilities text[] NOT NULL,
    resource text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    renewed_at timestamptz,
    expires_at timestamptz NOT NULL
);
CREATE INDEX grants_by_member ON grants (member_id);
CREATE INDEX grants_by_expiry ON grants (expires_at);

-- A spent code or refresh token is kept until it expires, so that a second use is noticed.
CREATE TABLE grant_secrets (
    digest bytea PRIMARY KEY,
    grant_id uuid NOT NULL REFERENCES grants ON DELETE CASCADE,
    kind text NOT NULL CHECK (kind IN ('code', 'refresh_token', 'access_token')),
    redirect_uri text,
    code_challenge text,
    spent_at timestamptz,
    attempt bytea,
    expires_at timestamptz NOT NULL
);
CREATE INDEX grant_secrets_by_grant ON grant_secrets (grant_id, expires_at);

CREATE TABLE device_codes (
    digest bytea PRIMARY KEY,
    user_code text NOT NULL UNIQUE,
    client_id text NOT NULL,
    abilities text[] NOT NULL,
    resource text NOT NULL,
    org text,
    grant_id uuid REFERENCES grants ON DELETE SET NULL,
    decided boolean NOT NULL DEFAULT false,
    polled_at timestamptz,
    expires_at timestamptz NOT NULL
);
CREATE INDEX device_codes_by_expiry ON device_codes (expires_at);
CREATE INDEX device_codes_by_grant ON device_codes (grant_id);
