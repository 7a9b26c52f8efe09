"""A console with something on every page, and the address of each of its routes."""

import html
import re

from django.urls import get_resolver

from tests.support.space import assistant, ok, turns, unique, user

# Put in every field that a user fills. If it is ever read as markup, an element with this id appears.
MARKUP = "\"'><img id=injected src=x>{{7*7}}"
PASSWORD = "a long enough password"
PUBLIC = {"sign-in", "sign-out", "set-up/<token>", "admin/login/", "admin", "favicon.ico"}


class Visitor:
    """The console over plain HTTP, with cookies."""

    def __init__(self, server, username=None, password=PASSWORD):
        self.url, self.http = server.url, server.client()
        self.get("/sign-in")
        if username:
            assert self.sign_in(username, password).status_code == 302

    def sign_in(self, username, password, **options):
        return self.post("/sign-in", {"username": username, "password": password}, **options)

    def get(self, path, **options):
        return self.http.get(self.url + path, **options)

    def post(self, path, data=None, headers=None, **options):
        token = {"X-CSRFToken": self.http.cookies["memspace_csrf"]}
        return self.http.post(self.url + path, data=data, headers=token | (headers or {}), **options)

    def find(self, path, pattern):
        return html.unescape(re.search(pattern, self.get(path).text, re.DOTALL)[1])

    def add_user(self, role):
        name = unique(role)
        made = self.post("/users/new", {"username": name, "role": role, "password": PASSWORD})
        assert made.status_code == 302
        return name

    def conversation(self, space):
        """The path of the space's newest conversation."""
        return self.find(f"/spaces/{space.slug}", r'href="(/spaces/[^/"]+/c/\w+)"')

    def confirm(self, counted):
        token = re.search(r'name="counted" value="([^"]+)"', counted.text)[1]
        return self.post("/operations/confirm", {"counted": token})


def tool_use(name, arguments, result):
    call = {"id": "call-1", "type": "function", "function": {"name": name, "arguments": arguments}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call-1", "content": result},
    ]


def furnish(server, admin, model, text=MARKUP):
    """Returns the space, and the values that fill each route's parameters."""
    model.answer = f"A summary that says {text}."
    flow = ok(server.admin.post("/flows", json={"slug": unique("flow"), "name": text}))["slug"]
    provider = model.register(server, name=text, default_model=text)
    settings = {"name": text, "trigger_message": text, "prompt": text, "partition_key": "tenant_id"}
    space = server.make_space(window_size=4, provider=provider, **settings)
    space = space.at(flow_id=text, thread_id=text, tenant_id=text, user_id=text)
    agent = {"slug": unique("agent"), "name": text, "flow": flow, "spaces": [space.slug]}
    ok(server.admin.post("/agents", json=agent))
    server.make_key(name=text, spaces=[space.slug], partition=text)
    system = {"role": "system", "content": text}
    space.append(system, user(f"Order AB-12345 {text}"), *turns(4), state={text: text, "app:theme": "dark"})
    space.context(wait=30)
    table = (
        f'# {text}\n\n| a | b |\n|--:|---|\n| `{text}` | [{text}](https://example.com/"x) |\n\n![{text}](/x)'
    )
    space.append(user(text) | {"name": text}, *tool_use(text, text, text), assistant(table), {text: text})
    ok(
        space.put(
            "/artifacts/" + text.replace("{{7*7}}", ""), content=b"<b>", headers={"Content-Type": "text/html"}
        )
    )
    run = _furnish_workflows(space.at(flow_id=None, thread_id=None), text)

    doomed = server.make_space(name=text)
    doomed.append(user(text))
    job = admin.confirm(admin.post("/operations", {"space": doomed.slug, "unit": 1, "all": "on"}))
    ids = {kinds: admin.find(f"/{kinds}", rf'href="/{kinds}/(\d+)"') for kinds in RECORDS}
    return space, ids | {
        "slug": space.slug,
        "key": admin.find(f"/spaces/{space.slug}", r'/c/(\w+)">\s*<span class="line"><b>(?!Session)'),
        "run_id": run,
        "seq": 2,
        "number": 1,
        "version": 0,
        "spaces": admin.find(f"/spaces/{space.slug}/artifacts", r"/artifacts/(\d+)/0"),
        "operations": job.headers["Location"].rpartition("/")[2],
    }


RECORDS = ("keys", "providers", "flows", "agents", "users")


def _furnish_workflows(space, text):
    run = ok(space.post("/runs", json={"context": {text: text}}))["id"]
    session = ok(space.post(f"/runs/{run}/sessions", json={"name": text, "persistent": True}))["id"]
    ok(space.post(f"/runs/{run}/sessions/{session}/begin", json={"provider": text, "access_mode": text}))
    commit = {"messages": turns(1), "provider_conversation_id": text}
    ok(space.post(f"/runs/{run}/sessions/{session}/commit", json=commit))
    ok(
        space.put(
            "/memory",
            json={"memory_id": text.replace("{{7*7}}", ""), "key": text, "value": text, "run_id": run},
        )
    )
    ok(space.put("/bindings/" + text, json={"chat_id": text}))
    return run


def routes(values):
    """Each of the console's routes but the public ones, as a path and its view."""
    for pattern in get_resolver("console.urls").url_patterns:
        if (route := str(pattern.pattern)) not in PUBLIC:
            named = values | {"pk": values.get(route.partition("/")[0])}
            yield "/" + re.sub(r"<\w+:(\w+)>", r"{\1}", route).format(**named), pattern.callback


def pages(values):
    """Those that are whole pages."""
    parts = (".json", ".html", "/scopes", f"/artifacts/{values['spaces']}/0")
    return [
        path + "?q=order" * path.endswith("/search")
        for path, view in routes(values)
        if view.needs["GET"] and not path.endswith(parts)
    ]
