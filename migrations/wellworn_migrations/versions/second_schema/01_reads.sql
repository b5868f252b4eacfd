-- Lets one statement tell row-level security what it may read, with no BEGIN before it and no COMMIT after.
CREATE FUNCTION begin_read(org uuid, spaces uuid[], same_server boolean) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF same_server IS NOT TRUE THEN
        RAISE connection_exception USING MESSAGE = 'another database server has taken over';
    END IF;
    RETURN set_config('wellworn.org', org::text, true) || set_config('wellworn.read', spaces::text, true) IS NOT NULL;
END $$;
