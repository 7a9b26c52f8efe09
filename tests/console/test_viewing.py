import os
import re
import subprocess
import sys

import pytest

from tests.console.site import Visitor, pages
from tests.support.server import ROOT
from tests.support.space import assistant, ok, turns, user
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def admin_of():
    visitors = {}

    def signed_in(server):
        if server.url not in visitors:
            visitors[server.url] = Visitor(server, "admin", server.admin_password)
        return visitors[server.url]

    return signed_in


def test_each_store_shows_the_context_that_the_api_answers(make_space, admin_of):
    space = make_space(window_size=4, trigger_message="Folded here.")
    space.append(user("My booking is ZFA04Y."), *turns(6))
    context, admin = space.context(wait=30), admin_of(space.server)
    here = admin.conversation(space)
    assert admin.get(f"{here}/context.json").json() == context
    page = admin.get(here).text
    assert "built-in" in page and "ZFA04Y" in page and "Folded here." in page
    assert 'class="badge"' not in page
    recent = range(context["recent"]["from_seq"], context["last_seq"] + 1)
    assert [int(seq) for seq in re.findall(r'<article id="m(\d+)"', page)] == list(recent)
    assert "My booking is ZFA04Y." in admin.get(f"{here}/segments/1").text
    assert "My <mark>booking</mark> is ZFA04Y." in admin.get(f"{here}/search?q=bookings").text
    assert space.slug in admin.get(f"/?q={space.slug}").text


def test_looking_changes_and_renews_nothing(site):
    def snapshot():
        last_used = site.admin.find(
            f"/spaces/{site.space.slug}/bindings", r'Last used"><time datetime="([^"]+)'
        )
        revision = site.admin.find(
            f"/spaces/{site.space.slug}/c/{site.values['key']}", r'id="live".*?X-Seen": "(-?\d+)'
        )
        return ok(site.space.get("/conversation")), last_used, revision

    site.space.context(wait=30)
    before = snapshot()
    for path in pages(site.values):
        assert site.admin.get(path).status_code == 200, path
    assert snapshot() == before


def test_scopes_are_paged_and_filtered_by_any_parameter(site):
    space = site.server.make_space(scope=["flow_id", "items"])
    for number in range(30):
        space.at(flow_id=f"flow-{number % 2}", items=f"t{number}").append(user("Hello"))

    def listed(path):
        return re.findall(r'<span class="line"><b>(t\d+)</b>', site.viewer.get(path).text)

    home = f"/spaces/{space.slug}"
    older = site.viewer.find(home, r'href="([^"]+)">Older')
    assert listed(home) + listed(older) == [f"t{number}" for number in reversed(range(30))]
    assert listed(f"{home}?flow_id=flow-1") == [f"t{number}" for number in range(29, 0, -2)]
    assert listed(f"{home}?items=t7&flow_id=") == ["t7"]
    assert "Nothing matches" in site.viewer.get(f"{home}?items=T7").text


def test_a_failing_fold_shows_the_providers_message_and_then_a_provisional_segment(site, model):
    model.answer = 401
    space = site.server.make_space(window_size=4, provider=model.register(site.server))
    space.append(*turns(4))
    error = eventually(lambda: ok(space.get("/conversation"))["fold_error"])
    here = site.viewer.conversation(space)
    assert site.viewer.find(here, r"The fold is failing.*?<pre>(.*?)</pre>") == error
    assert "Failing" in site.viewer.get(f"/?q={space.slug}").text
    space.append(*turns(8, start=5))
    eventually(lambda: ">provisional<" in site.viewer.get(here).text)


def test_a_huge_message_makes_a_small_page_and_can_be_opened_whole(site):
    space, huge = site.server.make_space(summarize=False), user("word " * 1_600_000)
    space.append(huge, assistant("[" * 100_000))
    here = site.viewer.conversation(space)
    for panel in ("", "/context", "/messages"):
        response = site.viewer.get(here + panel)
        assert response.status_code == 200 and len(response.content) < 200_000
    assert "Only the start is shown" in site.viewer.get(here).text
    assert site.viewer.get(f"{here}/messages/1.json").json() == huge


def test_a_run_lists_its_sessions_and_an_artifact_downloads_as_an_attachment(site):
    home = f"/spaces/{site.space.slug}"
    session = site.viewer.find(f"{home}/runs/{site.values['run_id']}", r'class="stretch" href="([^"]+)"')
    assert "Where is parcel 1?" in site.viewer.get(session).text
    download = site.viewer.get(f"{home}/artifacts/{site.values['spaces']}/0")
    assert download.content == b"<b>"
    assert download.headers["Content-Disposition"].startswith("attachment")


def test_each_snippet_runs_as_it_is_shown(site, model):
    settings = {"scope": ["from", "thread_id"], "partition_key": "tenant_id", "required_permissions": ["pii"]}
    space = site.server.make_space(
        provider=model.register(site.server, default_model='it\'s "this"'), **settings
    )
    connect, model.answer = f"/spaces/{space.slug}/connect", "It is on its way."
    secret = re.search(r"msk_[\w-]+", site.admin.post(connect, {"proxy": "on"}).text)[0]
    env = os.environ | {"MEMSPACE_API_KEY": secret, "PYTHONPATH": str(ROOT / "client"), "no_proxy": "*"}

    def run(title, *program):
        code = site.viewer.find(connect, rf"<figcaption>{title}.*?<code>(.*?)</code>")
        done = subprocess.run([*program, "-c", code], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert '"last_seq":1' in run("Write a turn", "sh")
    assert "1138" in run("Read the context", "sh")
    assert run("Python client", sys.executable).count("1138") == 2
    assert run("OpenAI client", sys.executable) == "It is on its way.\n"


def test_the_demo_can_be_loaded_twice_and_keeps_its_opening_request(site):
    for _ in range(2):
        assert "/spaces/demo" in site.server.run("demo").stdout
    query = {"flow_id": "support", "thread_id": "ticket-4821", "wait": 30}

    def is_played():
        context = ok(site.server.admin.get("/spaces/demo/context", params=query))
        return context["last_seq"] == 59 and context["summary"]["depth"] == 1

    eventually(is_played)
    opening = "my order QF-20418 still hasn"
    assert opening in ok(site.server.admin.get("/spaces/demo/context", params=query))["summary"]["text"]
