from tests.support.doc_examples import run_page
from tests.support.space import unique


def test_the_examples_run(server, tmp_path):
    env = {"MEMSPACE_URL": server.url, "MEMSPACE_API_KEY": server.admin_key}
    assert run_page("docs/sessions.md", tmp_path, env=env, replace={'"travel"': f'"{unique()}"'}).ran == 7
