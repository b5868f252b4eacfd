import pytest

from tests.support.packs import Workshop
from tests.support.sessions import SHOP


@pytest.fixture
def machine_of(tmp_path, monkeypatch):
    """A person's own home and clean repository, signed in to the server."""

    def machine(person):
        settings = {"WELLWORN_URL": person.server.url, "WELLWORN_TOKEN": person.key}
        workshop = Workshop(tmp_path / person.email, monkeypatch, **settings)
        workshop.clone(SHOP)
        return workshop

    return machine


@pytest.fixture
def kims(kim, machine_of):
    machine = machine_of(kim)
    machine.run("keygen")
    machine.run("register")
    return machine


@pytest.fixture
def sams(sam, machine_of):
    return machine_of(sam)
