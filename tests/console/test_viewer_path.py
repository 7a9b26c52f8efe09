from playwright.sync_api import expect

from tests.console.site import tool_use
from tests.support.space import assistant, user


def test_a_viewer_reads_and_searches_but_is_offered_no_change(site, sign_in):
    space = site.server.make_space()
    space.append(
        user("Find my parcel."), *tool_use("track", '{"id":7}', "At the depot"), assistant("**Found** it.")
    )
    page = sign_in("viewer")
    expect(page.get_by_role("link", name="Operations")).to_have_count(0)
    page.get_by_role("link", name=space.slug).click()
    expect(page.locator("strong")).to_have_text("Found")
    expect(page.get_by_role("link", name="Make corrections")).to_have_count(0)
    expect(page.locator("main form[method=post]")).to_have_count(0)

    arguments = page.get_by_text('"id": 7')
    expect(arguments).to_be_hidden()
    page.locator("summary", has_text="Call").press("Enter")
    space.append(user("Thanks a lot."))
    expect(page.get_by_text("Thanks a lot.")).to_be_visible()
    expect(arguments).to_be_visible()
    expect(page.locator("summary", has_text="Call")).to_be_focused()

    page.keyboard.press("/")
    page.keyboard.type("parcel\n")
    page.get_by_role("link", name="Show in place").click()
    expect(page.locator(":target")).to_contain_text("Find my parcel.")
    page.get_by_role("link", name="What the agent sees").click()
    expect(page.get_by_text("**Found** it.", exact=True)).to_be_visible()
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_label("Window size")).to_be_disabled()
    expect(page.get_by_role("button", name="Save changes")).to_have_count(0)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Username")).to_be_visible()


def test_the_theme_follows_the_system_until_it_is_switched(site, open_page):
    page = open_page(site.server, site.viewer, color_scheme="dark")
    page.goto("/")
    dark = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    expect(page.locator("body")).not_to_have_css("background-color", dark)
    page.get_by_role("button", name="light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", dark)


def test_what_a_page_had_no_room_for_is_fetched_when_it_is_wanted(site, open_page):
    space = site.server.make_space(summarize=False)
    lists = [assistant(f"**Plan {number}**\n\n" + "- *step*\n" * 150) for number in range(4)]
    space.append(user("Plans, please."), *lists, assistant("word " * 3000 + "The end."))
    page = open_page(site.server, site.viewer)
    page.goto(f"/spaces/{space.slug}")
    page.locator("#m2").scroll_into_view_if_needed()
    expect(page.locator("#m2 strong")).to_have_text("Plan 0")
    page.get_by_role("button", name="Show more").click()
    expect(page.get_by_text("The end.")).to_be_visible()
    space.append(user("Thanks a lot."))
    expect(page.get_by_text("Thanks a lot.")).to_be_visible()
    expect(page.get_by_text("The end.")).to_be_visible()
