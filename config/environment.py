"""Where settings come from: MEMSPACE_ variables, files that they name, and secrets generated on first use."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

PREFIX = "MEMSPACE_"
# Our libraries would read these by themselves, and send data wherever a leftover in the shell points.
FOREIGN_PREFIXES = ("CELERY_", "GRANIAN_", "OPENAI_", "PG", "PROMETHEUS_", "DJANGO_")


class Env(environ.Env):
    """Reads MEMSPACE_NAME, or the file that MEMSPACE_NAME_FILE names. A blank value counts as unset.

    Unlike its base, it takes a value that starts with `$` as it stands, not as another variable's name.
    """

    def get_value(self, var: str, cast: Any = None, default: Any = None, parse_default: bool = False) -> Any:
        name = PREFIX + var
        text = _file_text(f"{name}_FILE") or os.environ.get(name, "")
        if not text:
            return default
        try:
            return self.parse_value(text, cast)
        except ValueError:
            raise ImproperlyConfigured(f"{name} must be a number, not {text!r}.") from None

    def choice(self, var: str, default: str, *others: str) -> str:
        value: str = self.str(var, default).lower()
        if value not in (default, *others):
            raise ImproperlyConfigured(f"{PREFIX}{var} must be {', '.join(others)} or {default}.")
        return value

    def address(self, var: str, *schemes: str) -> str:
        url: str = self.str(var, "").strip()
        with suppress(ValueError):
            if not url or ((parts := urlsplit(url)).scheme in schemes and parts.port != 0):
                return url
        # The URL may hold a password, so it is not repeated.
        raise ImproperlyConfigured(
            f"{PREFIX}{var} must look like {schemes[0]}://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any special characters in the password percent-encoded."
        )

    def postgres(self, var: str) -> dict[str, Any]:
        return dict(self.db_url_config(self.address(var, "postgres", "postgresql")))


def _file_text(variable: str) -> str:
    path = os.environ.get(variable)
    if not path:
        return ""
    try:
        text = Path(path).read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise ImproperlyConfigured(
            f"{variable} names {path}, which cannot be read: {error.strerror}."
        ) from None
    except UnicodeDecodeError:
        raise ImproperlyConfigured(f"{variable} names {path}, which is not UTF-8 text.") from None
    if not text:
        raise ImproperlyConfigured(f"{variable} names {path}, which is empty.")
    return text


def forget_foreign_variables() -> None:
    for name in [name for name in os.environ if name.startswith(FOREIGN_PREFIXES)]:
        del os.environ[name]


def data_folder(chosen: str, code: Path) -> Path:
    in_checkout = (code / "pyproject.toml").exists()
    folder = Path(chosen or (code / "data" if in_checkout else "~/.memspace")).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
        # A sticky folder, such as /tmp, is everyone's: closing it would break the machine.
        if status.st_mode & 0o077 and not status.st_mode & 0o1000 and status.st_uid == os.geteuid():
            folder.chmod(0o700)
    except OSError as error:
        raise _unusable(folder, error) from None
    return folder


def generated_secret(path: Path) -> str:
    try:
        if not path.exists():
            _publish(path, secrets.token_urlsafe(48))
        return path.read_text().strip()
    except OSError as error:
        raise _unusable(path.parent, error) from None


def _publish(path: Path, text: str) -> None:
    # A link appears whole or not at all, and only once, so processes that start together agree.
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=".") as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)


def _unusable(folder: Path, error: OSError) -> ImproperlyConfigured:
    return ImproperlyConfigured(
        f"The data folder {folder} cannot be used: {error.strerror}. Choose another with MEMSPACE_DATA_DIR."
    )
