"""A PostgreSQL and a Redis as a team brings them: over TCP, with passwords, and an owner who is no superuser."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import asyncpg

from tests.support.server import eventually
from wellworn_cli import postgres

# `.ci/run` puts the oldest supported PostgreSQL here.
TOOLS = Path(__file__).parents[2] / ".tools" / "services" / "bin"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Service:
    def launch(self, command, folder):
        with (folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, start_new_session=True)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(60)


class Redis(Service):
    def __init__(self, folder):
        assert shutil.which("redis-server"), "Install Redis: `apt install redis-server` or `brew install redis`."
        self.folder, self.port = folder, free_port()
        self.url = f"redis://:se%2Fsame@127.0.0.1:{self.port}"

    async def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--requirepass", "se/same"]
        self.launch(["redis-server", *options], self.folder)
        await eventually(lambda: self.ask("PING"))
        return self

    async def ask(self, command):
        try:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        except OSError:
            return None
        writer.write(f"AUTH se/same\r\n{command}\r\nQUIT\r\n".encode())
        return (await reader.read()).decode()


class ExternalPostgres(Service):
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.programs = TOOLS if (TOOLS / "postgres").exists() else postgres.program("postgres").parent
        self.url = f"postgresql://keeper:sesame@127.0.0.1:{self.port}/memory"

    async def create(self):
        if os.geteuid() == 0:
            os.chown(self.folder, postgres.NOBODY, postgres.NOBODY)
        (self.folder / "password").write_text("sesame")
        options = ["--username=postgres", "--auth=scram-sha-256", "--pwfile=password", "--no-sync", "-E", "UTF8"]
        initdb = postgres.unprivileged(self.programs / "initdb", "data", "--locale=C", *options)
        subprocess.run(initdb, cwd=self.folder, check=True, capture_output=True)
        await self.start()
        await self.as_superuser("postgres", "CREATE ROLE keeper LOGIN CREATEROLE PASSWORD 'sesame'")
        await self.as_superuser("postgres", "CREATE DATABASE memory OWNER keeper")
        await self.as_superuser("memory", "CREATE EXTENSION vector")
        return self

    async def start(self):
        async def answers():
            # After a crash, the new server refuses to start until the old one's children have gone.
            if self.process is None or self.process.poll() is not None:
                options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
                self.launch(postgres.unprivileged(self.programs / "postgres", *options), self.folder)
            try:
                return await self.as_superuser("postgres", "SELECT 1")
            except (OSError, asyncpg.PostgresError):
                return False

        self.process = None
        await eventually(answers)

    async def as_superuser(self, database, statement):
        connection = await asyncpg.connect(f"postgresql://postgres:sesame@127.0.0.1:{self.port}/{database}")
        try:
            return await connection.execute(statement)
        finally:
            await connection.close()
