import json

from playwright.sync_api import expect

from tests.support.space import assistant, turns, unique, user
from tests.support.waiting import eventually


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def test_an_operator_counts_confirms_and_finds_the_cleanup_in_the_audit(site, sign_in):
    space = site.server.make_space()
    for flow, thread in [("old", "a"), ("old", "b"), ("new", "a")]:
        space.at(flow_id=flow, thread_id=thread).append(user("Hello"))
    page = sign_in("operator")
    click(page, "Operations", "link")
    page.get_by_label("Space", exact=True).select_option(space.slug)
    expect(page.get_by_label("flow_id")).to_be_visible()
    click(page, "Count")
    expect(page.get_by_text("Nothing narrows this")).to_be_visible()
    page.get_by_label("flow_id").fill("new")
    click(page, "Count")
    expect(page.get_by_text("1 conversation", exact=True)).to_be_visible()
    page.get_by_label("flow_id").fill("old")
    expect(page.get_by_role("button", name="Confirm")).to_have_count(0)
    click(page, "Count")
    expect(page.get_by_text("2 conversations", exact=True)).to_be_visible()
    assert space.at(flow_id="old", thread_id="a").log()
    click(page, "Confirm")
    expect(page.get_by_text("Done", exact=True)).to_be_visible()
    expect(page.get_by_role("progressbar")).to_be_visible()
    assert not space.at(flow_id="old", thread_id="a").log()
    assert space.at(flow_id="new", thread_id="a").log()
    page.goto(f"/audit?space={space.slug}")
    expect(page.get_by_role("row").nth(1)).to_contain_text(f"user:{site.names['operator']}")


def test_erasing_a_user_names_the_spaces_that_record_none(site):
    person, owned, unowned = unique("person"), site.server.make_space(), site.server.make_space()
    owned.at(user_id=person).append(user("Mine"))
    unowned.append(user("Whose?"))
    counted = site.operator.post("/operations/erase", {"user_id": person})
    assert unowned.slug in counted.text.partition("record no user")[2]
    site.operator.confirm(counted)
    eventually(lambda: not owned.log())
    assert unowned.log()


def test_values_typed_for_another_space_never_widen_a_selection(site):
    space = site.server.make_space(scope=["ticket"])
    space.append(user("Hello"))
    form = {"space": space.slug, "scope-thread_id": "7", "idle": 0, "unit": 1}
    answer = site.operator.post("/operations", form).text
    assert "for another space" in answer and 'name="counted"' not in answer


def test_an_export_is_imported_into_another_space_and_a_bad_line_is_named(site, open_page, tmp_path):
    source, target = site.server.make_space(), site.server.make_space()
    source.append(*turns(2))
    page = open_page(site.server, site.operator)
    page.goto("/operations/transfer")
    page.get_by_label("Space to export").select_option(source.slug)
    with page.expect_download() as download:
        click(page, "Export")
    (broken := tmp_path / "chats.jsonl").write_text(
        json.dumps({"id": "a", "messages": turns(1)}) + "\n{oops\n"
    )
    for file, flow, outcome in [
        (broken, "f", "Line 2"),
        (download.value.path(), "", "Imported 1 conversation"),
    ]:
        page.goto("/operations/transfer")
        page.get_by_label("Into").select_option(target.slug)
        page.get_by_label("flow_id").fill(flow)
        page.get_by_label("File").set_input_files(file)
        click(page, "Import")
        expect(page.get_by_text(outcome)).to_be_visible()
    assert target.messages() == source.messages()


def test_an_operators_import_makes_no_space(site):
    source = site.server.make_space()
    exported = site.operator.post("/operations/export", {"source": source.slug}).content
    site.server.admin.delete(source.url)
    for visitor, status in [(site.operator, 404), (site.admin, 200)]:
        visitor.post("/operations/transfer", files={"file": ("space.jsonl", exported)})
        assert site.server.admin.get(source.url).status_code == status


def test_an_operator_pins_redacts_and_rebuilds_outside_the_tab(site, open_page, model):
    space = site.server.make_space(window_size=4, provider=model.register(site.server))
    space.append(user("My PIN is 9911."), assistant("Never share it."), *turns(4))
    space.context(wait=30)
    page = open_page(site.server, site.operator)
    page.goto(f"/spaces/{space.slug}")
    click(page, "Make corrections", "link")
    click(page, "Pin message 2")
    click(page, "Redact message 1", "link")
    expect(page.get_by_role("blockquote")).to_have_text("My PIN is 9911.")
    click(page, "Redact")
    expect(page.get_by_text("Message 1 is redacted.")).to_be_visible()
    assert space.context(wait=30)["pinned"] == [2]
    assert "9911" not in json.dumps(space.log())
    model.answer = "Written again."
    click(page, "Rebuild its summary")
    eventually(lambda: "Written again." in space.context()["summary"]["text"])
