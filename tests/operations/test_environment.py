import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.exceptions import ImproperlyConfigured

from config import exposure
from config.environment import Env, data_folder, generated_secret
from tests.support.server import ROOT


@pytest.mark.parametrize("content", [b"s3cret", b"s3cret\n", b"\xef\xbb\xbfs3cret\r\n"])
def test_a_secret_comes_from_a_file_as_editors_save_it(monkeypatch, tmp_path, content):
    (tmp_path / "secret").write_bytes(content)
    monkeypatch.setenv("MEMSPACE_WORD_FILE", str(tmp_path / "secret"))
    assert Env().str("WORD", "") == "s3cret"


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"\n", "empty"), (b"\xff\xfe", "UTF-8")]
)
def test_a_secret_file_that_cannot_be_used_is_an_error_and_not_a_default(
    monkeypatch, tmp_path, content, cause
):
    if content:
        (tmp_path / "secret").write_bytes(content)
    monkeypatch.setenv("MEMSPACE_WORD_FILE", str(tmp_path / "secret"))
    with pytest.raises(ImproperlyConfigured, match=f"MEMSPACE_WORD_FILE.*{cause}"):
        Env().str("WORD", "")


def test_a_password_that_starts_with_a_dollar_is_taken_as_it_stands(monkeypatch):
    monkeypatch.setenv("MEMSPACE_WORD", "$HOME")
    assert Env().str("WORD", "") == "$HOME"


def test_a_bad_number_names_its_variable(monkeypatch):
    monkeypatch.setenv("MEMSPACE_SIZE", "ten")
    with pytest.raises(ImproperlyConfigured, match="MEMSPACE_SIZE must be a number"):
        Env().int("SIZE", 1)


@pytest.mark.parametrize("url", ["mysql://u:hunter2@h/d", "localhost", "postgres://u:hunter2/x@h/d"])
def test_a_bad_database_url_is_refused_without_showing_its_password(monkeypatch, url):
    monkeypatch.setenv("MEMSPACE_URL", url)
    with pytest.raises(ImproperlyConfigured, match="must look like postgres://") as refusal:
        Env().postgres("URL")
    assert "hunter2" not in str(refusal.value)


def test_those_who_start_together_agree_on_one_secret(tmp_path):
    with ThreadPoolExecutor(16) as pool:
        made = set(pool.map(generated_secret, [tmp_path / "key"] * 16))
    assert made == {(tmp_path / "key").read_text()}
    assert [path.name for path in tmp_path.iterdir()] == ["key"]


def test_data_goes_in_a_checkout_or_else_in_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert data_folder("", tmp_path) == tmp_path / ".memspace"
    (tmp_path / "pyproject.toml").touch()
    assert data_folder("", tmp_path) == tmp_path / "data"


def test_the_public_url_becomes_an_origin():
    assert exposure.public_origin("https://Memory.Example.com:443/") == "https://memory.example.com"
    for url in ("memory.example.com", "https://example.com/memspace", "https://example.com:x"):
        with pytest.raises(ImproperlyConfigured):
            exposure.public_origin(url)


def test_any_host_name_is_allowed_only_on_a_network_where_none_was_named():
    assert "*" not in exposure.allowed_hosts([], "", listening_on="127.0.0.1")
    assert exposure.allowed_hosts([], "", listening_on="0.0.0.0") == ["*"]
    named = exposure.allowed_hosts([], "https://memory.example.com", listening_on="0.0.0.0")
    assert "memory.example.com" in named and "*" not in named


def test_the_manual_names_every_variable_and_no_other():
    source = "".join(path.read_text() for path in (ROOT / "config").rglob("*.py"))
    read = set(re.findall(r'env\.\w+\(\s*"([A-Z_]+)"', source))
    tables = re.findall(r"^\| (`MEMSPACE_[^|]+)", (ROOT / "docs/operations.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"MEMSPACE_(\w+)", " ".join(tables))) == read | {"VENV"}
