from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.site import PASSWORD, Visitor, furnish
from tests.sessions.conftest import Cloud
from tests.support import programs
from tests.support.server import Server

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]


@pytest.fixture(scope="session")
def site(model_server):
    """A server of the console's own, with one user of each role."""
    cloud = Cloud()
    with cloud.emulator, cloud.http, Server(env={"MEMSPACE_GCS_ENDPOINT": cloud.url}, workers=1) as server:
        admin = Visitor(server, "admin", server.admin_password)
        names = {role: admin.add_user(role) for role in ("operator", "viewer")}
        visitors = {role: Visitor(server, name) for role, name in names.items()}
        space, values = furnish(server, admin, model_server.new_model())
        yield SimpleNamespace(
            server=server, cloud=cloud, admin=admin, names=names, space=space, values=values, **visitors
        )


# Not for the whole session: Playwright keeps an event loop running, which Django and asyncio.run refuse.
@pytest.fixture(scope="module")
def browser():
    path = programs.require("chromium")
    expect.set_options(timeout=30_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=QUIET) as launched,
    ):
        yield launched


@pytest.fixture
def open_page(browser):
    """Opens a tab, signed in as a visitor is. A script error or a remote request fails the test."""
    contexts, complaints = [], []

    def opened(server, visitor=None, **options):
        contexts.append(context := browser.new_context(base_url=server.url, **options))
        if visitor:
            cookies = visitor.http.cookies.items()
            context.add_cookies(
                [{"name": name, "value": value, "url": server.url} for name, value in cookies]
            )
        page = context.new_page()
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", lambda line: "Content Security" in line.text and complaints.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(server.url) or complaints.append(sent.url))
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not complaints


@pytest.fixture
def sign_in(site, open_page):
    def signed_in(role):
        page = open_page(site.server)
        page.goto("/")
        page.get_by_label("Username").fill(site.names.get(role, "admin"))
        page.get_by_label("Password").fill(PASSWORD if role in site.names else site.server.admin_password)
        page.get_by_role("button", name="Sign in").click()
        return page

    return signed_in


@pytest.fixture
def page(site, open_page):
    return open_page(site.server, site.admin)
