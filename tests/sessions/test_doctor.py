import pytest

from ops.monitoring import doctor
from ops.monitoring.tallies import LAST_SWEEP, Tally
from spaces.models import Space


@pytest.mark.django_db
def test_doctor_tries_each_bucket_and_sees_that_the_workers_have_stopped(cloud, settings, monkeypatch):
    settings.GCS_ENDPOINT = cloud.url
    monkeypatch.setattr(doctor, "START_PATIENCE", 0)
    Tally(LAST_SWEEP, 1).save()
    for slug, exists in (("sound", True), ("broken", False)):
        space = Space(slug=slug)
        for name, value in cloud.settings(create=exists).items():
            setattr(space, name, value)
        space.save()
    found = {finding.part: finding for finding in doctor.examine()}
    assert (found["bucket of sound"].state, found["bucket of broken"].state) == ("ok", "failed")
    assert found["workers"].state == "failed" and "memspace serve" in found["workers"].cure
