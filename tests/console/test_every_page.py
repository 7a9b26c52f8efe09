from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.console.site import pages

AXE = Axe()
# Only the rules and the places go back to Python: the whole report takes longer to send than to make.
RUN = """async only => (await axe.run({resultTypes: ["violations"], ...only})).violations
    .map(broken => [broken.id, broken.nodes.slice(0, 3).map(node => node.html.slice(0, 200))])"""


def problems(page):
    """The markup is the same in both themes, so the dark one needs only the rules on colour."""
    page.evaluate(AXE.axe_script)
    found = page.evaluate(RUN, {})
    page.emulate_media(color_scheme="dark")
    found += page.evaluate(RUN, {"runOnly": ["color-contrast", "link-in-text-block"]})
    page.emulate_media(color_scheme="light")
    if page.locator("#injected").count():
        found.append("a user's text became markup")
    page.set_viewport_size({"width": 360, "height": 720})
    if page.evaluate("document.documentElement.scrollWidth") > 360:
        found.append("wider than a phone")
    page.set_viewport_size({"width": 1280, "height": 720})
    return found


def test_every_page_is_accessible_in_both_themes_fits_a_phone_and_keeps_markup_as_text(site, open_page):
    page = open_page(site.server, site.admin, reduced_motion="reduce")
    empty = f"/spaces/{site.server.make_space().slug}"
    found = {}
    for path in [
        *pages(site.values),
        empty,
        f"{empty}/runs",
        f"{empty}?thread_id=x",
        "/nowhere",
        "/api/docs",
    ]:
        page.goto(path)
        found[path] = problems(page)
    assert {path: listed for path, listed in found.items() if listed} == {}


def test_so_are_the_states_that_a_click_leads_to(site, open_page):
    page = open_page(site.server, reduced_motion="reduce")
    page.goto("/sign-in")
    assert not problems(page)
    page = open_page(site.server, site.admin, reduced_motion="reduce")
    settings = f"/spaces/{site.space.slug}/settings?conversation={site.values['key']}"
    for path, button, then in [
        ("/", "New space", "Session (chat)"),
        (settings, "Preview", "With your edits"),
        ("/keys/new", "Create key", "Give the key the spaces"),
        (f"/providers/{site.values['providers']}", "Test connection", "on offer"),
    ]:
        page.goto(path)
        page.get_by_role("button", name=button).click()
        expect(page.get_by_text(then)).to_be_visible()
        assert not problems(page), path
    page.goto("/operations/erase")
    page.get_by_label("user_id").fill(site.space.scope["user_id"])
    page.get_by_label("All partitions").check()
    page.get_by_role("button", name="Count").click()
    expect(page.get_by_text("This will remove")).to_be_visible()
    assert not problems(page)
