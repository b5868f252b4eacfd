"""Wellworn's tables and functions are granted to its own role and to nobody else, in a database that may be shared."""

from typing import Any

import wellworn_migrations
from wellworn_app.errors import CannotStart

ROLE = "left(current_database(), 50) || '_app'"
VECTOR_SCHEMA = "(SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector')"
_OWNER_ONLY = "store, data_keys, alembic_version"


def revoke_from_others() -> str:
    """Revoke other roles' rights to our tables.

    Providers grant each new table to roles of their own: Supabase's `anon` is anybody on the internet.
    """
    return f"""DO $$ DECLARE held record; BEGIN
        FOR held IN
            SELECT DISTINCT kind, name, coalesce(quote_ident(rolname), 'PUBLIC') AS grantee
            FROM ({_objects()}) objects CROSS JOIN aclexplode(acl) LEFT JOIN pg_roles ON pg_roles.oid = grantee
            WHERE CASE WHEN ours THEN grantee <> owner AND rolname IS DISTINCT FROM {ROLE}
                ELSE rolname = {ROLE} AND pg_has_role(grantor, 'USAGE') END
        LOOP
            EXECUTE format('REVOKE ALL ON %s %s FROM %s CASCADE', held.kind, held.name, held.grantee);
        END LOOP;
    END $$;"""


async def prepare_role(db: Any, password: str) -> str:
    """Set up our role, at each start: roles belong to the cluster, and dumps leave them out."""
    role, name, vectors = await db.fetchrow(f"SELECT {ROLE}, quote_ident({ROLE}), {VECTOR_SCHEMA}")
    if not await db.fetchval("SELECT true FROM pg_roles WHERE rolname = $1", role):
        await db.execute(f"CREATE ROLE {name}")
        await set_password(db, password)
    ours = dict(await db.fetch(f"SELECT kind, string_agg(name, ', ') FROM ({_objects()}) o WHERE ours GROUP BY kind"))
    # Settings go on the role because poolers refuse them at connection. JIT costs more than any of our queries.
    await db.execute(f"""
        ALTER ROLE {name} SET jit = off;
        ALTER ROLE {name} SET search_path = public, {vectors};
        GRANT USAGE ON SCHEMA public, {vectors} TO {name};
        GRANT SELECT, INSERT, UPDATE, DELETE ON {ours["TABLE"]} TO {name};
        GRANT USAGE ON SEQUENCE {ours["SEQUENCE"]} TO {name};
        GRANT EXECUTE ON ROUTINE {ours["ROUTINE"]} TO {name};
        REVOKE ALL ON {_OWNER_ONLY} FROM {name};
        REVOKE UPDATE, DELETE ON audit_log FROM {name};
        {revoke_from_others()}
    """)
    if await db.fetchval("SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = $1", role):
        raise CannotStart(f"The database role {role} can bypass row-level security. Take that right away from it.")
    return str(role)


async def set_password(db: Any, password: str) -> None:
    await db.execute(await db.fetchval(f"SELECT format('ALTER ROLE %I LOGIN PASSWORD %L', {ROLE}, $1::text)", password))


async def foreign_relations(db: Any) -> list[str]:
    """The tables, views and sequences of other programs."""
    return [
        name for (name,) in await db.fetch(f"SELECT name FROM ({_objects()}) o WHERE NOT ours AND kind <> 'ROUTINE'")
    ]


def _objects() -> str:
    """A query for the relations and routines of `public`. A sequence goes with its table, as do columns' grants."""
    names = ", ".join(f"'{name}'" for name in sorted(wellworn_migrations.names()))
    return f"""
        SELECT CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END AS kind, format('public.%I', relname) AS name,
            relowner AS owner, coalesce(relacl, acldefault('r', relowner))
                || ARRAY(SELECT unnest(attacl) FROM pg_attribute WHERE attrelid = class.oid) AS acl, coalesce((
                SELECT parent.relname FROM pg_depend JOIN pg_class parent ON parent.oid = refobjid
                WHERE class.relkind = 'S' AND objid = class.oid AND classid = class.tableoid AND deptype IN ('a', 'i')
            ), relname) IN ({names}) AS ours
        FROM pg_class class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
        UNION ALL
        SELECT 'ROUTINE', oid::regprocedure::text, proowner, coalesce(proacl, acldefault('f', proowner)),
            proname IN ({names})
        FROM pg_proc WHERE pronamespace = 'public'::regnamespace"""
