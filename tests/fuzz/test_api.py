from tests.fuzz.api import Fuzzer, Target, harmless
from tests.support.server import Server


def test_generated_requests_bring_no_server_error_and_no_answer_that_breaks_the_schema(
    postgres, redis_service, model
):
    # A server of its own, since the requests change providers and erase users everywhere.
    env = {"MEMSPACE_LOG_ERROR_TEXT": "true", "MEMSPACE_LOG_FORMAT": "text"}
    with Server(postgres.new_database(), redis_service.new_database(), env=env, workers=1) as server:
        fuzzer = Fuzzer(target := Target(server, model))
        fuzzer.round(1, examples=4)

    assert not target.failures, "\n\n".join(target.failures.values())
    assert len(target.succeeded) > len(fuzzer.operations) / 2


def test_a_generated_address_or_cloud_account_never_reaches_the_server():
    generated = {"base_url": "generated", "artifact_store": "gcs", "gcs_service_account": {}, "name": "kept"}

    assert harmless(generated, "ours") == {"base_url": "ours", "artifact_store": "memory", "name": "kept"}
