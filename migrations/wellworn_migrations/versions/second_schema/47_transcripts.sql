-- The last moment at which transcripts are known to have been off for an org or a team.
ALTER TABLE spaces ADD COLUMN transcripts_off_at timestamptz;
UPDATE spaces SET transcripts_off_at = (
    SELECT max(at) FROM audit_log
    WHERE org_id = spaces.org_id AND event = 'settings.changed' AND details ? 'transcripts'
        AND target IN (spaces.id::text, spaces.org_id::text)
) WHERE scope <> 'mine';

-- The server's default at its last start. It was on if an org has transcripts that no admin ever turned on.
ALTER TABLE catch_up ADD COLUMN transcripts boolean;
UPDATE catch_up SET transcripts = EXISTS (
    SELECT FROM orgs
    WHERE EXISTS (SELECT FROM transcript_parts WHERE org_id = orgs.id)
        AND NOT EXISTS (SELECT FROM spaces WHERE org_id = orgs.id AND transcripts_off_at IS NOT NULL)
);
