-- The last moment at which transcripts are known to have been off for an org or a team.
ALTER TABLE spaces ADD COLUMN transcripts_off_at timestamptz;
UPDATE spaces SET transcripts_off_at = (
    SELECT max(at) FROM audit_log
    WHERE org_id = spaces.org_id AND event = 'settings.changed' AND details ? 'transcripts'
        AND target IN (spaces.id::text, spaces.org_id::text)
) WHERE scope <> 'mine';

-- The server's default at its last start.
ALTER TABLE catch_up ADD COLUMN transcripts boolean;
