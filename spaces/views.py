"""What every DRF view of the API stands on."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from django.http import HttpResponse
from rest_framework.exceptions import MethodNotAllowed
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.views import APIView

from spaces import access
from spaces.calls import SpaceCall
from spaces.responses import error_response


class ApiView(APIView):
    """Answers with `responses.json_response`, whatever the Accept header says."""

    renderer_classes = [JSONRenderer]
    http_method_names = ["get", "post", "put", "patch", "delete"]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        method = str(request.method)
        if method.lower() not in self.http_method_names or not hasattr(self, method.lower()):
            raise MethodNotAllowed(method)

    def handle_exception(self, exc: Exception) -> HttpResponse:  # type: ignore[override]
        return error_response(exc)


class AdminView(ApiView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request)
        self.caller = access.authenticate(request.META.get("HTTP_AUTHORIZATION", ""))
        self.caller.require("admin")


class SpaceView(ApiView):
    """A view under `/spaces/{slug}`. Its handlers find the checked request in `self.call`."""

    # By method. GET needs `read` and the others `write`, unless named here.
    needs: ClassVar[Mapping[str, str]] = {}
    # By method, the query parameters that it takes beside scope, partition and user.
    takes: ClassVar[Mapping[str, Sequence[str]]] = {}

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request)
        method = str(request.method)
        permission = self.permission_for(method)
        self.call = SpaceCall(request.META, kwargs["slug"], permission, self.takes.get(method, ()))

    @classmethod
    def permission_for(cls, method: str) -> str:
        return cls.needs.get(method, "read" if method == "GET" else "write")
