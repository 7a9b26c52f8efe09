import os
import re
import subprocess

from playwright.sync_api import expect

from tests.support.server import Server
from tests.support.space import Space, ok, turns, unique, user

SECTIONS = ["Basics", "Flow binding", "Scope", "Access", "Session buffer", "Summarizer", "Artifacts"]


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def test_a_first_visit_goes_from_the_set_up_link_to_a_summary_with_an_l1_badge(open_page):
    with Server(env={"MEMSPACE_ADMIN_PASSWORD": ""}, workers=1) as server:
        link, page = re.search(r"http\S+/set-up/\S+", server.log())[0], open_page(server)
        assert page.goto(link[:-1]).status == 404
        page.goto(link)
        page.get_by_label("Password").fill("a long enough password")
        click(page, "Create admin")
        click(page, "Load a demo")
        summary = page.locator("section", has=page.get_by_role("heading", name="Rolling summary"))
        expect(page.get_by_text("is back on your card")).to_be_visible()
        expect(summary.locator(".badge")).to_have_text("L1")
        expect(summary.get_by_text("built-in").first).to_be_visible()
        summary.get_by_role("link", name=re.compile(r"Made from \d+ segments")).click()
        page.get_by_role("link", name=re.compile(r"Made from \d+ messages")).first.click()
        expect(page.get_by_text("Hello! I ordered a touring bike").last).to_be_visible()
        assert page.goto(link).status == 404


def test_a_new_space_offers_a_key_and_a_curl_whose_turn_appears_without_a_reload(site, sign_in):
    page = sign_in("admin")
    click(page, "Memory", "link")
    click(page, "New space")
    click(page, "Session (chat)")
    tabs = page.get_by_role("navigation", name="Space", exact=True).get_by_role("link")
    expect(tabs).to_have_text(["Conversations", "Settings"])
    click(page, "Make a key")
    curl = page.locator("code", has_text="curl")
    expect(curl).to_contain_text("msk_")
    subprocess.run(["sh", "-c", curl.inner_text()], env=os.environ | {"no_proxy": "*"}, check=True)
    expect(page.get_by_text("Hello! My order number is 1138.", exact=True)).to_be_visible()
    expect(page.get_by_text("Copy your key now.")).to_be_visible()

    scope = {"flow_id": "flow-1", "thread_id": "thread-1"}
    space = Space(site.server, page.url.rpartition("/")[2], "both", scope, site.server.admin_key)
    space.append(*turns(16))
    space.at(thread_id="another").append(user("Hello"))
    expect(page.get_by_role("link", name=re.compile("Made from"))).to_be_visible()
    expect(page.get_by_role("region", name="Scopes").get_by_text("another")).to_be_visible()
    page.reload()
    expect(page.get_by_text("msk_")).to_have_count(0)


def test_settings_explain_the_window_validate_inline_and_refuse_to_strand_data(site, page):
    space = site.server.make_space()
    space.append(user("Hello"))
    page.goto(f"/spaces/{space.slug}/settings")
    expect(page.get_by_role("heading", level=2)).to_have_text(SECTIONS)
    expect(page.get_by_text("A window of 20 at trigger 0.8 keeps 8 to 16 turns")).to_be_visible()
    page.get_by_label("Summarize", exact=True).uncheck()
    expect(page.get_by_role("heading", name="Summarizer")).to_be_hidden()
    page.get_by_label("Summarize", exact=True).check()
    page.get_by_label("Trigger", exact=True).fill("1.5")
    expect(page.get_by_text("Give a fraction above 0 and at most 1.")).to_be_visible()
    page.get_by_label("Trigger", exact=True).fill("0.5")
    expect(page.get_by_text("keeps 5 to 10 turns")).to_be_visible()

    page.get_by_label("Scope parameters").fill("user_id")
    expect(page.get_by_text("which a different scope would no longer find")).to_be_visible()
    click(page, "Save changes")
    expect(page.get_by_text("Nothing was saved.")).to_be_visible()
    page.get_by_label("Scope parameters").fill("flowId thread_id")
    page.get_by_label("Name").fill("Support")
    page.get_by_label("Prompt").fill("\n Keep {names}.\nBe brief. ")
    click(page, "Save changes")
    expect(page.get_by_role("heading", level=1)).to_have_text("Support")
    saved = ok(site.server.admin.get(space.url))
    assert (saved["trigger"], saved["prompt"]) == (0.5, "\n Keep {names}.\nBe brief. ")
    assert len(space.log()) == 1


def test_a_provider_is_tested_before_it_is_saved_and_previewed_before_it_is_chosen(site, page, model):
    slug, model.models, model.answer = unique("local"), ["large", "small"], "Parcels went to depots."
    page.goto("/providers/new")
    page.get_by_label("Slug").fill(slug)
    page.get_by_label("Base URL").fill(model.base_url)
    page.get_by_label("API key").fill("sk-typed-here")
    click(page, "Test connection")
    click(page, "small")
    click(page, "Test connection")
    expect(page.get_by_text("small answered: Parcels went to depots.")).to_be_visible()
    click(page, "Create provider")
    expect(page.get_by_text(f"Saved {slug}.")).to_be_visible()

    space = site.server.make_space(window_size=4)
    space.append(*turns(5))
    before = space.context(wait=30), ok(site.server.admin.get(space.url))
    page.goto(f"/spaces/{space.slug}/settings")
    page.get_by_label("Provider").select_option(label=slug)
    page.get_by_label("Prompt").fill("Mention every depot.")
    click(page, "Preview")
    expect(page.locator("#preview section")).to_contain_text(["built-in", "Parcels went to depots."])
    assert "Mention every depot." in model.requests[-1].text
    assert (space.context(), ok(site.server.admin.get(space.url))) == before


def test_an_agents_key_reaches_the_memory_added_to_it_until_it_is_revoked(site, page):
    space, name = site.server.make_space(), unique("agent")
    page.goto("/agents/new")
    page.get_by_label("Slug").fill(name)
    click(page, "Create agent")
    click(page, "Add memory")
    click(page, space.slug)
    click(page, "Make a key", "link")
    page.get_by_label("Name").fill(name)
    click(page, "Create key")
    agent = space.with_key(page.locator("code", has_text="msk_").inner_text())
    agent.append(user("Hello"))
    click(page, "Done", "link")
    click(page, name, "link")
    click(page, "Revoke", "link")
    click(page, "Revoke")
    expect(page.get_by_text(f"Revoked {name}.")).to_be_visible()
    assert agent.get("/context").status_code == 401


def test_a_storage_test_names_the_fault_and_no_page_gives_the_account_back(site, page):
    space = site.server.make_space()
    page.goto(f"/spaces/{space.slug}/settings")
    page.get_by_label("Artifact storage").select_option("gcs")
    page.get_by_label("Bucket").fill("our-files")
    page.get_by_label("Service account").fill('{"private_key": "top-secret"}')
    click(page, "Test connection")
    expect(page.locator("#storage-outcome")).to_contain_text("client_email is missing")
    click(page, "Save changes")
    expect(page.get_by_text("Nothing was saved.")).to_be_visible()
    assert "top-secret" not in page.content()

    working = site.cloud.settings()
    page.get_by_label("Bucket").fill(working["gcs_bucket"])
    page.get_by_label("Service account").fill(working["gcs_service_account"])
    click(page, "Save changes")
    expect(page.get_by_text("Saved. Every agent")).to_be_visible()
    click(page, "Test connection")
    expect(page.locator("#storage-outcome")).to_contain_text("Connected.")
    assert site.cloud.account["private_key"] not in page.content()


def test_a_space_is_deleted_only_after_its_slug_is_typed(site):
    space = site.server.make_space()
    assert "not this space" in site.admin.post(f"/spaces/{space.slug}/delete", {"slug": "other"}).text
    ok(site.server.admin.get(space.url))
    site.admin.post(f"/spaces/{space.slug}/delete", {"slug": space.slug})
    assert site.server.admin.get(space.url).status_code == 404
