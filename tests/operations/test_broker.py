from tests.support.space import turns
from tests.support.waiting import eventually


def test_the_embedded_worker_outlives_a_message_that_was_cut_short(embedded):
    damaged, logged = embedded.data_dir / "broker" / "0_damaged.celery.msg", len(embedded.log())
    damaged.touch()
    eventually(lambda: not damaged.exists())

    space = embedded.make_space(window_size=2)
    space.append(*turns(3))

    assert space.context(wait=60)["summary"]
    assert "Unrecoverable" not in embedded.log()[logged:]
