"""Signs a browser in without the password pages."""

from uuid import UUID

from wellworn_app.accounts.signin import cookies
from wellworn_app.accounts.signin.visit import Visit


async def cookie_for(*people):
    """The name and value of a cookie for these memberships of one address."""
    server = people[0].server
    runtime = await server.runtime()
    async with runtime.database.transaction() as db:
        visit = Visit(runtime, "tests", "127.0.0.1", server.url)
        value = await cookies.begin(visit, db, "", [UUID(person.id) for person in people], "password")
    return f"wellworn-sign-in-{server.url.rpartition(':')[2]}", value


async def sign_in(page, *people):
    name, value = await cookie_for(*people)
    await page.context.add_cookies([{"name": name, "value": value, "url": people[0].server.url, "httpOnly": True}])
