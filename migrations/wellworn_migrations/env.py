import asyncio

from alembic import context
from sqlalchemy import Connection, NullPool
from sqlalchemy.ext.asyncio import create_async_engine


def migrate(connection: Connection) -> None:
    # Waiting for a lock would queue every running replica's queries behind the migration.
    connection.exec_driver_sql("SET LOCAL lock_timeout = '20s'")
    context.configure(connection=connection)
    context.run_migrations()


async def main() -> None:
    connect = context.config.attributes["connect"]
    engine = create_async_engine("postgresql+asyncpg://", async_creator=connect, poolclass=NullPool)
    async with engine.begin() as connection:
        await connection.run_sync(migrate)


asyncio.run(main())
