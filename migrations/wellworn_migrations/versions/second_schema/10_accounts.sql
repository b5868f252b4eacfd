-- A service key ends with the member who made it, or who took it over.
ALTER TABLE credentials ADD COLUMN made_by uuid REFERENCES members ON DELETE SET NULL;
UPDATE credentials SET made_by = members.id FROM audit_log JOIN members ON members.id = audit_log.member_id
WHERE credentials.space_id IS NOT NULL AND event = 'key.created' AND target = credentials.id::text;

-- So do those whose maker has already been removed or forgotten, or has left the key's team.
WITH ended AS (
    DELETE FROM credentials USING audit_log made LEFT JOIN members maker ON maker.id = made.member_id
    WHERE credentials.space_id IS NOT NULL AND made.event = 'key.created' AND made.target = credentials.id::text
        AND made.member_id IS NOT NULL AND (
            maker.id IS NULL OR maker.removed_at IS NOT NULL
            OR EXISTS (
                SELECT FROM audit_log WHERE org_id = made.org_id AND event = 'member.removed' AND id > made.id
                    AND target = maker.id::text)
            OR maker.role = 'member' AND credentials.space_id <> maker.org_id AND NOT EXISTS (
                SELECT FROM team_members WHERE member_id = maker.id AND team_id = credentials.space_id))
    RETURNING credentials.id, credentials.name, credentials.member_id, made.org_id
), services AS (
    UPDATE members SET removed_at = now() FROM ended WHERE members.id = ended.member_id
)
INSERT INTO audit_log (org_id, event, target, details)
SELECT org_id, 'key.revoked', id::text, jsonb_build_object('key', name, 'member_id', member_id) FROM ended;

-- Digests of a forgotten member's address and identity, so that single sign-on does not take them for a newcomer.
CREATE TABLE former_members (
    digest bytea PRIMARY KEY,
    org_id uuid NOT NULL REFERENCES orgs ON DELETE CASCADE
);
CALL guard_by_org('former_members');

-- Links that have lapsed must not work again when their inviter or their member is reinstated.
DELETE FROM links USING members WHERE CASE WHEN inviter_id IS NULL
    THEN members.id = links.member_id AND removed_at IS NOT NULL
    ELSE members.id = inviter_id AND (members.role = 'member' OR (members.role = 'admin' AND links.role = 'owner')) END;

-- A decision outlasts the device's collection of it, so that the same one sent twice is answered twice.
ALTER TABLE device_codes ADD COLUMN decided_by uuid REFERENCES members ON DELETE CASCADE,
    ADD COLUMN collected boolean NOT NULL DEFAULT false;

-- What was used. An app's token is long gone by the time that the row is read.
ALTER TABLE audit_log ADD COLUMN credential text;

-- What names a forgotten person: their address, and their apps.
CREATE FUNCTION forget_names_in_audit_log(member uuid, address text) RETURNS void LANGUAGE sql SECURITY DEFINER
SET search_path FROM CURRENT AS $$
    UPDATE audit_log SET credential = NULL
    WHERE org_id = current_setting('wellworn.org')::uuid AND member_id = member AND credential IS NOT NULL;
    UPDATE audit_log SET details = details - 'email' - 'app' - 'ip'
    WHERE org_id = current_setting('wellworn.org')::uuid AND details ?| '{email, app}'
        AND coalesce(details ->> 'email' = address, member_id = member);
$$;
