"""The README and the API page work as written, and every link between pages leads somewhere."""

import re

from tests.support.doc_examples import ROOT, run_page

DEFAULT = "http://127.0.0.1:8000"


def test_the_readmes_calls_store_a_message_and_read_it_back(embedded, tmp_path):
    space = embedded.make_space()
    env = {"MEMSPACE_SPACE": space.slug, "MEMSPACE_KEY": embedded.make_key(spaces=[space.slug])}
    headings = ["Give an agent memory"]
    outcome = run_page("README.md", tmp_path, env=env, headings=headings, replace={DEFAULT: embedded.url})
    assert "Where is order A-1042?" in outcome.output


def test_the_api_pages_calls_make_a_space_and_a_key(embedded, tmp_path):
    env, replace = (
        {"MEMSPACE_ADMIN_KEY": embedded.admin_key},
        {DEFAULT: embedded.url, '"support"': '"manual"'},
    )
    assert '"key":"msk_' in run_page("docs/api.md", tmp_path, env=env, replace=replace).output


def test_links_lead_to_a_file_and_a_heading():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE) if anchor else []
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            assert not anchor or anchor in anchors, f"{page.name} links to {path}#{anchor}"
