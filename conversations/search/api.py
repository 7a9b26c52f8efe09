from django.http import HttpResponse
from django.urls import path
from rest_framework.request import Request

from conversations import log, search
from conversations.stores import store_of
from spaces.errors import ApiError
from spaces.responses import json_response, page
from spaces.views import SpaceView

MOST_TOKENS = 1_000_000


class Search(SpaceView):
    takes = {"GET": ("q", "max_tokens", "before")}

    def get(self, request: Request, slug: str) -> HttpResponse:
        call = self.call
        ref, q = call.ref(), call.query.get("q", "")
        if not q.strip():
            raise ApiError(400, "missing_parameter", "Give q, the question or words to search for.", "q")
        max_tokens = min(call.integer("max_tokens", search.DEFAULT_TOKENS, 1), MOST_TOKENS)
        before = call.integer("before", None)
        hits = []
        if head := store_of(ref.space).head(ref.key):
            ref.check_owner(head.user_id)
            hits = search.hits(ref, head, q, max_tokens, before)
        data = [log.entry_json(hit.entry) | {"rank": hit.rank, "match": hit.is_match} for hit in hits]
        return json_response(page(data, None))


urlpatterns = [path("search", Search.as_view())]
