-- Identity tables, like those before them: they are read before there is a caller.
-- A way to sign in belongs to a membership, not to an address, because any admin can invite any address.
CREATE TABLE passwords (
    member_id uuid PRIMARY KEY REFERENCES members ON DELETE CASCADE,
    hash text NOT NULL
);

CREATE TABLE identities (
    member_id uuid PRIMARY KEY,
    org_id uuid NOT NULL,
    issuer text NOT NULL,
    subject text NOT NULL,
    UNIQUE (org_id, issuer, subject),
    FOREIGN KEY (org_id, member_id) REFERENCES members (org_id, id) ON DELETE CASCADE
);

CREATE TABLE providers (
    org_id uuid PRIMARY KEY REFERENCES orgs ON DELETE CASCADE,
    issuer text NOT NULL,
    client_id text NOT NULL,
    client_secret bytea NOT NULL,
    domains text[] NOT NULL,
    team_id uuid REFERENCES teams ON DELETE SET NULL
);

-- An admin's invitation or, with no inviter, the operator's sign-in link.
-- It names a member if the address has been one, and is then forgotten with them.
CREATE TABLE links (
    id uuid PRIMARY KEY,
    digest bytea NOT NULL UNIQUE,
    org_id uuid NOT NULL REFERENCES orgs ON DELETE CASCADE,
    email text NOT NULL,
    member_id uuid REFERENCES members ON DELETE CASCADE,
    inviter_id uuid REFERENCES members ON DELETE CASCADE,
    role text NOT NULL CHECK (role IN ('owner', 'admin', 'member')),
    team_id uuid REFERENCES teams ON DELETE SET NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX links_by_address ON links (org_id, email);

CREATE TABLE attempts (
    key text PRIMARY KEY,
    count integer NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX attempts_by_expiry ON attempts (expires_at);
