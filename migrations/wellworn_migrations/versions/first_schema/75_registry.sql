-- The name before the slash in @creator/slug. It stays with its member, even after they leave.
CREATE TABLE pack_creators (
    member_id uuid PRIMARY KEY,
    org_id uuid NOT NULL,
    creator text NOT NULL,
    FOREIGN KEY (org_id, member_id) REFERENCES members (org_id, id) ON DELETE CASCADE,
    UNIQUE (org_id, creator)
);
CALL guard_by_org('pack_creators');

CREATE TABLE pack_keys (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL REFERENCES orgs ON DELETE CASCADE,
    member_id uuid NOT NULL REFERENCES pack_creators ON DELETE CASCADE,
    fingerprint text NOT NULL,
    public_key_pem text NOT NULL,
    registered_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz,
    UNIQUE (member_id, fingerprint)
);
CALL guard_by_org('pack_keys');

-- One row a version. The archive holds its files byte for byte, since the signature covers them.
CREATE TABLE packs (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL REFERENCES orgs ON DELETE CASCADE,
    member_id uuid NOT NULL REFERENCES pack_creators ON DELETE CASCADE,
    key_id uuid NOT NULL REFERENCES pack_keys ON DELETE CASCADE,
    slug text NOT NULL,
    version integer NOT NULL,
    title text NOT NULL,
    changelog text,
    counts jsonb NOT NULL,
    terms text[] NOT NULL,
    digest text NOT NULL,
    archive bytea NOT NULL,
    published_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (member_id, slug, version)
);
CALL guard_by_org('packs');

-- As bury_ids does, in the org's space.
CREATE FUNCTION bury_pack() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO tombstones (org_id, space_id, digest, target_id)
    SELECT org_id, id, uuid_send(id) || sha256(uuid_send(OLD.id)), OLD.id FROM spaces WHERE id = OLD.org_id
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
CREATE TRIGGER burying AFTER DELETE ON packs FOR EACH ROW EXECUTE FUNCTION bury_pack();
