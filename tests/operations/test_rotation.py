import pytest
from django.core.management import CommandError, call_command

from spaces.models import Provider

pytestmark = pytest.mark.django_db


@pytest.fixture
def provider(settings):
    settings.ENCRYPTION_KEYS, settings.ENCRYPTION_KEY_IS_GENERATED = ["old"], False
    provider = Provider(slug="rotated", base_url="http://127.0.0.1:1/v1")
    provider.api_key = "sk-secret"
    provider.save()
    return provider


def test_after_rotation_the_old_key_can_go(provider, settings):
    settings.ENCRYPTION_KEYS = ["new", "old"]
    call_command("rotate_key")
    settings.ENCRYPTION_KEYS = ["new"]
    assert Provider.objects.get(pk=provider.pk).api_key == "sk-secret"


def test_rotation_without_the_old_key_changes_nothing(provider, settings):
    settings.ENCRYPTION_KEYS = ["new"]
    with pytest.raises(CommandError, match="api_key of the provider 'rotated'"):
        call_command("rotate_key")
    assert Provider.objects.get(pk=provider.pk).encrypted_api_key == provider.encrypted_api_key
