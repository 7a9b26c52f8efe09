"""One good call of every operation. It shows that the schema fits real answers, and stocks a space."""

from tests.support.space import ok, turns, unique, user


class Tour:
    def __init__(self, space, schema):
        self.space, self.answers = space, []
        self.operations = {
            operation["operationId"]: (method.upper(), path, operation)
            for path, item in schema["paths"].items()
            for method, operation in item.items()
        }
        self.ids = {"slug": space.slug, "seq": 1, "name": "notes/a.txt", "session_id": "s1"}

    def call(self, operation_id, body=None, ids=None, **query):
        """With no `body`, it sends the schema's example."""
        method, path, operation = self.operations[operation_id]
        content = operation.get("requestBody", {}).get("content", {})
        body = content.get("application/json", {}).get("example") if body is None else body
        scoped = any(each["name"] == "scope" and each.get("required") for each in operation["parameters"])
        response = self.space.server.admin.request(
            method,
            self.space.server.url + path.format(**self.ids | (ids or {})),
            params=(self.space.scope if scoped else {}) | query,
            **{"content" if isinstance(body, bytes) else "json": body},
        )
        assert response.is_success, f"{operation_id}: {response.text}"
        self.answers.append((operation, response))
        return ok(response) if "json" in response.headers.get("content-type", "") else None

    def stock(self):
        """The calls that leave things behind for others to find."""
        call = self.call
        call("createConversation", {"state": {"app:theme": "dark"}})
        call("appendMessages")
        call("appendMessages", {"messages": turns(3)})
        call("patchState")
        call("pinMessage")
        call("saveArtifact", b"Hello")
        call("bindChat")
        call("putMemory")
        self.ids["run_id"] = call("startRun")["id"]
        self.ids["session_id"] = call("pickSession")["id"]
        call("bindChat")
        call("beginSession")
        call("commitSession")
        self.ids["job_id"] = call("cleanUp", {"scope": {"thread_id": "nobody"}})["id"]

    def complete(self):
        self.stock()
        self._read()
        self._jobs()
        self._administer()
        self._clear()

    def _read(self):
        call = self.call
        call("summarize", wait=60)
        call("getContext", q="parcel 1")
        call("getContext", format="text")
        call("getContext", max_tokens=60)
        call("searchMessages", q="parcel")
        call("listConversations", include="state")
        call("getMemory", memory_id="profile", type="long_term")
        call("createChatCompletion")
        call("createChatCompletion", {"messages": [user("Hi")], "stream": True})
        for name in ("listMessages", "getConversation", "getSharedState", "listModels", "loadArtifact"):
            call(name)
        for name in ("listArtifacts", "getBinding", "getRun", "beginSession", "forkConversation", "forkRun"):
            call(name)
        for name in ("checkLiveness", "checkReadiness", "getMetrics", "getSchema"):
            call(name)

    def _jobs(self):
        self.call("cleanUp")
        self.call("eraseUser")
        started = {
            "Cleanup": self.ids["job_id"],
            "Rebuild": self.call("rebuild")["id"],
            "Erasure": self.call("eraseUser", {"user_id": unique("user"), "all_partitions": True})["id"],
        }
        for noun, job_id in started.items():
            self.call(f"get{noun}", ids={"job_id": job_id})
            self.call(f"cancel{noun}", ids={"job_id": job_id})

    def _administer(self):
        extra = {"Provider": {"base_url": f"{self.space.server.url}/unused"}}
        for noun in ("Space", "Provider", "Flow", "Agent", "Key"):
            fields = {"spaces": [self.space.slug]} if noun == "Key" else {"slug": unique()}
            made = self.call(f"create{noun}", fields | extra.get(noun, {}))
            self.call(f"list{noun}s", limit=1)
            self.call(f"get{noun}", ids=made)
            self.call(f"update{noun}", {"name": "Renamed"}, ids=made)
            self.call(f"delete{noun}", ids=made)

    def _clear(self):
        self.call("deleteMemory", memory_id="profile", type="long_term")
        self.call("finishRun", ids={"run_id": self.call("restartRun")["id"]})
        for name in ("unpinMessage", "redactMessage", "listMessages", "popMessage", "deleteArtifact"):
            self.call(name)
        for name in ("deleteBinding", "getBinding", "endConversation", "deleteConversation", "getContext"):
            self.call(name)
