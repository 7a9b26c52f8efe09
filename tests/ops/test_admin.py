import pytest
from django.contrib.auth.models import User
from django.test import Client

from ops.admin import site
from spaces import roles
from spaces.models import AuditEntry, Space
from tests.ops.local import append, threads

SPACES = "/admin/spaces/space/"


def signed_in(role):
    account = User(username=role)
    roles.assign(account, role)
    account.save()
    client = Client(headers={"host": "localhost"})
    client.force_login(account, "django.contrib.auth.backends.ModelBackend")
    return client


def act(client, space, action, **fields):
    return client.post(SPACES, {"action": action, "_selected_action": [space.pk]} | fields, follow=True)


def test_an_operator_sees_the_count_before_anything_is_removed(new_space):
    space, client = new_space(), signed_in("operator")
    append(space, "<b>")
    append(space, "kept")

    assert "Count" in act(client, space, "clean").text
    assert "Nothing narrows this" in act(client, space, "clean", confirm="1").text
    counted = act(client, space, "clean", scope="thread_id=<b>", count="1").text
    assert "This selects 1 conversation" in counted and "<b>" not in counted
    assert len(threads(space)) == 2

    assert "1 conversation" in act(client, space, "clean", scope="thread_id=<b>", confirm="1").text
    assert threads(space) == ["kept"]
    assert AuditEntry.objects.first().actor == "user:operator"


def test_erasing_a_user_names_the_spaces_that_record_none(new_space):
    space, client = new_space(), signed_in("operator")
    append(space, "hers", user_id="ada")
    append(space, "anyones")

    assert "record no user" in act(client, space, "erase_user", user_id="ada", count="1").text
    act(client, space, "erase_user", user_id="ada", confirm="1")
    assert threads(space) == ["anyones"]


def test_an_export_is_a_download(new_space):
    space = new_space()
    append(space, "t")
    answer = act(signed_in("operator"), space, "export")

    assert answer["Content-Disposition"].startswith("attachment")
    assert b'"content":"Hello"' in answer.getvalue()


def test_a_viewer_is_kept_out(new_space):
    space, client = new_space(), signed_in("viewer")
    append(space, "t")
    answer = client.post(
        SPACES, {"action": "clean", "_selected_action": [space.pk], "everything": "on", "confirm": "1"}
    )

    assert (answer.status_code, threads(space)) == (302, ["t"])


@pytest.mark.parametrize("path", ["add/", "{pk}/change/", "{pk}/delete/"])
def test_not_even_an_admin_can_edit_past_the_services(new_space, path):
    space, client = new_space(gcs_bucket="some-bucket"), signed_in("admin")
    Space.objects.update(encrypted_gcs_service_account="ciphertext")

    assert client.post(SPACES + path.format(pk=space.pk), {"post": "yes"}).status_code == 403
    assert "ciphertext" not in client.get(f"{SPACES}{space.pk}/change/").text
    assert {model.__name__ for model in site._registry} == {"Space", "Job", "AuditEntry"}
