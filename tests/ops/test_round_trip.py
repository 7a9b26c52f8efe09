import json
import os

import pytest

from tests.ops.stock import ODD, SETTINGS, stock
from tests.support.space import Space, ok, turns, unique


def exported(space):
    """Without the first line, which holds the time and the slug."""
    header, body = space.server.run("memory", "export", "--space", space.slug).stdout.split("\n", 1)
    return json.loads(header), body


def seen_by_an_agent(chat, name):
    places = [chat, *(chat.at(session_id=f"{kind}-{name}") for kind in ("fork", "rewound"))]
    paths = ("/messages", "/context", "/artifacts")
    loaded = [ok(place.get("/conversation")) | {"id": None} for place in places]
    order = [each["scope"] for each in ok(chat.at(session_id=None).get("/conversations"))["data"]]
    return [ok(place.get(path)) for place in places for path in paths], loaded, order


@pytest.fixture(scope="module")
def source(embedded):
    space = embedded.make_space(**SETTINGS, prompt=" Keep\nnumbers. ", trigger=0.75)
    chat, run = stock(space, "ada")
    large = os.urandom(2_500_000)
    ok(chat.put("/artifacts/large.bin", content=large))
    return space, chat, run, large


def test_a_space_comes_back_whole_through_every_store(source, production, tmp_path):
    space, chat, run, large = source
    expected, (header, body) = seen_by_an_agent(chat, "ada"), exported(space)
    assert '"state":"replaced"' in body and '"rewound"' in body and '"redacted":{' in body

    for store in "redis", "both":
        slug, path = unique("copy"), tmp_path / store
        path.write_text(f"{json.dumps(header)}\n{body}", encoding="utf-8")
        production.run("memory", "import", path, "--space", slug, "--store", store)
        copy = Space(production, slug, store, chat.scope, production.admin_key)

        assert seen_by_an_agent(copy, "ada") == expected
        assert ODD in copy.get("/messages").text
        assert copy.get("/artifacts/large.bin").content == large
        assert ok(copy.at(app_name=None, session_id=None).get(run))["status"] == "running"
        settings, (header, again) = header["space"], exported(copy)
        assert header["space"] == settings | {"slug": slug, "store": store}
        assert sorted(again.split("\n")) == sorted(body.split("\n"))
        body = again

    copy.append(*turns(6))
    assert copy.context(wait=60)["summary"]["to_seq"] > 34
    rerun = production.run("memory", "import", path, "--space", slug).stdout
    assert "Imported nothing" in rerun and "4 artifacts, 1 run, 2 memory entries, 1 chat binding" in rerun
    assert len(copy.log()) == 46


def test_an_imported_chat_log_gets_folded(embedded):
    space = embedded.make_space(window_size=4)
    line = json.dumps({"id": "thread-1", "messages": turns(12)})
    embedded.run("memory", "import", "-", "--space", space.slug, "--scope", "flow_id=flow-1", input=line)

    assert space.messages() == turns(12)
    assert space.context(wait=60)["summary"]["from_seq"] == 1
