-- Which of these ids this org uses, and in which space. It looks at no other org's rows.
CREATE FUNCTION ids_in_use(ids uuid[]) RETURNS TABLE (id uuid, space_id uuid) LANGUAGE sql STABLE SECURITY DEFINER
SET search_path FROM CURRENT AS $$
    SELECT id, space_id FROM (
        SELECT id, org_id, space_id FROM episodes WHERE id = ANY (ids)
        UNION ALL SELECT id, org_id, space_id FROM claims WHERE id = ANY (ids)
        UNION ALL SELECT id, org_id, space_id FROM lessons WHERE id = ANY (ids)
        UNION ALL SELECT id, org_id, space_id FROM sessions WHERE id = ANY (ids)
        UNION ALL SELECT id, org_id, space_id FROM transcript_parts WHERE id = ANY (ids)
        UNION ALL SELECT id, org_id, home_id FROM cells WHERE id = ANY (ids) AND status <> 'deleted'
        UNION ALL SELECT id, org_id, org_id FROM pack_keys WHERE id = ANY (ids)
        UNION ALL SELECT id, org_id, org_id FROM packs WHERE id = ANY (ids)
        OFFSET 0
    ) used WHERE org_id = current_setting('wellworn.org')::uuid
$$;
