from django.http import HttpRequest

from spaces import roles
from spaces.roles import Role

# The label, icon, path and least role of each item, in groups.
MENU = (
    (
        ("Memory", "memory", "/", Role.VIEWER),
        ("Agents", "agent", "/agents", Role.VIEWER),
        ("Flows", "flow", "/flows", Role.VIEWER),
    ),
    (
        ("Keys", "key", "/keys", Role.VIEWER),
        ("Providers", "provider", "/providers", Role.VIEWER),
        ("Users", "user", "/users", Role.ADMIN),
    ),
    (
        ("Operations", "operations", "/operations", Role.OPERATOR),
        ("Audit", "audit", "/audit", Role.OPERATOR),
        ("API reference", "code", "/api/docs", Role.VIEWER),
    ),
)


def menu_for(request: HttpRequest) -> list[list[tuple[str, str, str, bool]]]:
    here = "/" if request.path.startswith("/spaces/") else request.path
    groups = [
        [
            (label, icon, path, here == path or here.startswith(f"{path}/"))
            for label, icon, path, role in group
            if roles.holds(request.user, role)
        ]
        for group in MENU
    ]
    return [group for group in groups if group]
