"""The one settings module. Only variables that start with MEMSPACE_ are read."""

import secrets
import sys
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from config import exposure, logs
from config.environment import Env, data_folder, generated_secret
from spaces import postgres

VERSION = "0.1.0"
BASE_DIR = Path(__file__).resolve().parent.parent

env = Env()

DATA_DIR = data_folder(env.str("DATA_DIR", ""), BASE_DIR)

SECRET_KEY = env.str("SECRET_KEY", "") or generated_secret(DATA_DIR / "secret-key")
# The first encrypts; all decrypt.
ENCRYPTION_KEYS: list[str] = (
    (env.str("ENCRYPTION_KEY", "") or generated_secret(DATA_DIR / "encryption-key")).replace(",", " ").split()
)
ENCRYPTION_KEY_IS_GENERATED = not env.str("ENCRYPTION_KEY", "")
ADMIN_PASSWORD: str = env.str("ADMIN_PASSWORD", "")
ADMIN_KEY: str = env.str("ADMIN_KEY", "")
if 0 < len(ADMIN_KEY) < 32:
    raise ImproperlyConfigured(
        "MEMSPACE_ADMIN_KEY must have 32 characters or more. Make one with `openssl rand -hex 32`."
    )
REDIS_URL = env.address("REDIS_URL", "redis", "rediss")

MAX_REQUEST_BYTES: int = env.int("MAX_REQUEST_BYTES", 32 * 2**20)
MAX_MESSAGE_BYTES: int = env.int("MAX_MESSAGE_BYTES", 8 * 2**20)
MAX_BATCH: int = env.int("MAX_BATCH", 1000)
MAX_STATE_KEYS: int = env.int("MAX_STATE_KEYS", 50_000)
MAX_PROXY_MESSAGES: int = env.int("MAX_PROXY_MESSAGES", 100_000)
MAX_NESTING: int = env.int("MAX_NESTING", 100)
MAX_SCOPE_VALUE: int = env.int("MAX_SCOPE_VALUE", 512)
MAX_ARTIFACT_BYTES: int = env.int("MAX_ARTIFACT_BYTES", 2**30)
MAX_IMPORT_LINE: int = env.int("MAX_IMPORT_LINE", 2**29)
MAX_KEY_RATE: int = env.int("MAX_KEY_RATE", 20_000)
UPLOAD_IDLE_SECONDS: int = env.int("UPLOAD_IDLE_SECONDS", 120)
RUN_IDLE_SECONDS: int = env.int("RUN_IDLE_SECONDS", 24 * 60 * 60)
GCS_ENDPOINT: str = env.str("GCS_ENDPOINT", "")
WEB_WORKERS: int = env.int("WEB_WORKERS", 2)
WEB_THREADS: int = env.int("WEB_THREADS", 512)
PROXY_TIMEOUT: int = env.int("PROXY_TIMEOUT", 600)
SHUTDOWN_SECONDS: int = env.int("SHUTDOWN_SECONDS", 30)
FOLD_THREADS: int = env.int("FOLD_THREADS", 128)

PUBLIC_URL = exposure.public_origin(env.str("PUBLIC_URL", ""))
ALLOWED_HOSTS = exposure.allowed_hosts(
    env.list("ALLOWED_HOSTS", default=[]), PUBLIC_URL, listening_on=env.str("HOST", "127.0.0.1")
)
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
if PUBLIC_URL.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = PUBLIC_URL.removeprefix("https://")
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    # HSTS for subdomains and preloading bind other sites, so they are for the domain's owner to choose.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

LOG_REQUESTS: bool = env.bool("LOG_REQUESTS", False)
LOGGING = logs.configuration(
    level=env.choice("LOG_LEVEL", "info", "debug", "warning", "error").upper(),
    form=env.choice("LOG_FORMAT", *(("text", "json") if sys.stderr.isatty() else ("json", "text"))),
    error_text=env.bool("LOG_ERROR_TEXT", False),
)

DEBUG = False
ROOT_URLCONF = "config.urls"
APPEND_SLASH = False
USE_TZ = True
USE_I18N = False
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "rest_framework",
    "django_htmx",
    "django.forms",
    "axes",
    "spaces",
    "conversations",
    "conversations.search",
    "summarizer",
    "artifacts",
    "workflows",
    "gateway",
    "ops",
    "console",
]

# For the console only: config.wsgi serves the API with no middleware.
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "console.middleware.guard_pages",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
]

LOGIN_URL = "console:sign_in"
LOGIN_REDIRECT_URL = "console:spaces"
# Cookies ignore ports, so Django's usual names would clash with another project's on the same host.
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "memspace_session", "memspace_csrf"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS: list[dict[str, Any]] = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
# A name is locked only for the place that the failures came from, so nobody can lock the admin out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "console.throttling.origin_of"
AXES_LOCKOUT_CALLABLE = "console.views.signing_in.locked_out"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=5)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_VERBOSE = AXES_ENABLE_ADMIN = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "console.pages.viewer",
            ]
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
WHITENOISE_USE_FINDERS = True

# Tells this server's connections to PostgreSQL from those of others.
CONNECTION_NAME = f"memspace-{secrets.token_hex(4)}"

database: dict[str, Any]
if env.str("DATABASE_URL", ""):
    database = env.postgres("DATABASE_URL")
    database["OPTIONS"] = {
        "application_name": CONNECTION_NAME,
        "connect_timeout": 2,
        "prepare_threshold": 5,  # Django's own cursors never prepare; the hot paths' do
        "pool": {
            "min_size": 1,
            "max_size": env.int("DATABASE_POOL_SIZE", 10),
            "timeout": 2,
            "reconnect_timeout": 1,  # or its back-off would make an outage last up to twice as long
            "connection_class": postgres.Connection,
        },
    } | database.get("OPTIONS", {})
else:
    database = {
        "ENGINE": "spaces.sqlite",
        "NAME": DATA_DIR / "memspace.sqlite3",
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
        },
    }
DATABASES = {"default": database}

REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": [],
    "UNAUTHENTICATED_USER": None,
    "URL_FORMAT_OVERRIDE": None,
}
