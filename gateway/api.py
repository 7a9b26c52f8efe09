"""The proxy's endpoints, under `/spaces/{slug}`."""

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.urls import path
from rest_framework.request import Request

from gateway import proxy
from spaces.views import SpaceView


def _response(answer: proxy.Answer) -> HttpResponseBase:
    kind = HttpResponse if isinstance(answer.body, list) else StreamingHttpResponse
    return kind(answer.body, status=answer.status, headers=dict(answer.headers))


class ChatCompletions(SpaceView):
    needs = {"POST": "proxy"}
    takes = {"POST": proxy.OPTIONS}

    def post(self, request: Request, slug: str) -> HttpResponseBase:
        return _response(proxy.chat(self.call))


class Models(SpaceView):
    needs = {"GET": "proxy"}
    takes = {"GET": proxy.OPTIONS}  # a client sends its default query with every call

    def get(self, request: Request, slug: str) -> HttpResponseBase:
        return _response(proxy.models(self.call))


urlpatterns = [
    path("openai/chat/completions", ChatCompletions.as_view()),
    path("openai/models", Models.as_view()),
]
