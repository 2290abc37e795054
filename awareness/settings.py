"""Django settings. Operators set AWARENESS_* variables; docs/configuration.md lists them."""

import os
import re
from typing import Any
from urllib.parse import unquote, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port

from awareness.core import limits
from awareness.runtime.folders import DataFolder, cache_dir

env = environ.Env()
env.prefix = "AWARENESS_"

DATA = DataFolder.from_environment()
SECRET_KEY = env.str("SECRET_KEY", "") or DATA.secret_key()
DEBUG = env.bool("DEBUG", False)

# Addresses

# `awareness up --local` sets this to the project that keyless callers get.
LOCAL_PROJECT = env.str("LOCAL_PROJECT", "")
PUBLIC_URL = (env.str("PUBLIC_URL", "") or DATA.last_url()).rstrip("/")
if not re.fullmatch(r"https?://[^/?#@]+", PUBLIC_URL):
    raise ImproperlyConfigured("AWARENESS_PUBLIC_URL must look like https://memory.example.com")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if not LOCAL_PROJECT:
    ALLOWED_HOSTS += [
        split_domain_port(urlsplit(PUBLIC_URL).netloc)[0],
        *env.list("ALLOWED_HOSTS", default=[]),
    ]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https://")
# Cookies are shared between ports, and a developer's localhost has other Django sites.
SESSION_COOKIE_NAME = "awareness_session"
CSRF_COOKIE_NAME = "awareness_csrf"

# Postgres and Redis

WEB_PROCESSES = max(1, env.int("WEB_PROCESSES", 1))
WEB_THREADS = 8
DATABASES = {"default": env.db_url_config(env.str("DATABASE_URL", "") or DATA.database_url)}
# A socket folder is percent-encoded in a URL.
DATABASES["default"]["HOST"] = unquote(DATABASES["default"]["HOST"])
DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
DATABASES["default"].setdefault("OPTIONS", {})["pool"] = {
    "min_size": 1,
    "max_size": WEB_THREADS,
    "timeout": 5,
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env.str("REDIS_URL", "") or DATA.redis_url
CACHES = {
    "default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": REDIS_URL}
}

# Celery has its own spelling for a socket and its database number.
CELERY_BROKER_URL = (
    REDIS_URL.replace("unix://", "redis+socket://").replace("?db=", "?virtual_host=")
    if REDIS_URL.startswith("unix://")
    else REDIS_URL
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 1, "socket_timeout": 5}
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
# Every task is a sweep that can run at any time, so beat needs no file of past runs.
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"expires": seconds}}
    for task, seconds in {
        "memories.tasks.sweep": 2,
        "memories.tasks.tend_vector_indexes": 15,
        "memories.tasks.score_cards": 2,
        "memories.tasks.nightly_upkeep": 300,
        "squads.tasks.end_lapsed_leases": 15,
        "squads.tasks.fire_schedules": 5,
        "billing.tasks.gather_usage": 60,
        "billing.tasks.follow_stripe": 30,
        "billing.tasks.reconcile": 600,
        "awareness.workflows.tasks.warn_owners": 300,
        "awareness.accounts.tasks.purge_expired": 60,
    }.items()
}

# The service

RATE_LIMIT = env.int("RATE_LIMIT", 6000)
OPEN_SIGNUP = env.bool("OPEN_SIGNUP", False)

# Billing

BILLING = env.bool("BILLING", False)
PAYMENT_GRACE_DAYS = env.int("PAYMENT_GRACE_DAYS", 7)
STRIPE_SECRET_KEY = env.str("STRIPE_SECRET_KEY", "").strip()
STRIPE_WEBHOOK_SECRET = env.str("STRIPE_WEBHOOK_SECRET", "").strip()
STRIPE_API_URL = env.str("STRIPE_API_URL", "") or "https://api.stripe.com"
if STRIPE_SECRET_KEY and not STRIPE_WEBHOOK_SECRET:
    raise ImproperlyConfigured("AWARENESS_STRIPE_WEBHOOK_SECRET is needed beside the secret key")

# The embedding model

MODEL_CACHE_DIR = cache_dir() / "models"
EMBEDDING_MODEL = env.str("EMBEDDING_MODEL", "") or "Xenova/all-MiniLM-L6-v2"
EMBEDDING_QUERY_PREFIX = env.str("EMBEDDING_QUERY_PREFIX", "")
EMBEDDING_PASSAGE_PREFIX = env.str("EMBEDDING_PASSAGE_PREFIX", "")
EMBEDDING_FILE = env.str("EMBEDDING_FILE", "")
EMBEDDING_POOLING = env.str("EMBEDDING_POOLING", "").lower() or "mean"
if EMBEDDING_POOLING not in ("mean", "cls", "last"):
    raise ImproperlyConfigured("AWARENESS_EMBEDDING_POOLING must be mean, cls or last")
EMBEDDING_URL = env.str("EMBEDDING_URL", "")
if EMBEDDING_URL and not re.match(r"https?://[^/]", EMBEDDING_URL):
    raise ImproperlyConfigured("AWARENESS_EMBEDDING_URL must look like https://example.com/v1")
if EMBEDDING_URL and not env.str("EMBEDDING_MODEL", ""):
    raise ImproperlyConfigured("AWARENESS_EMBEDDING_MODEL must name a model of that endpoint")
EMBEDDING_API_KEY = env.str("EMBEDDING_API_KEY", "").strip()
EMBEDDING_QUERY_TYPE = env.str("EMBEDDING_QUERY_TYPE", "")
EMBEDDING_PASSAGE_TYPE = env.str("EMBEDDING_PASSAGE_TYPE", "")

# Libraries read these on import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

# Sign-in through other sites

SOCIALACCOUNT_PROVIDERS: dict[str, Any] = {}
for _name, _provider in {"GITHUB": "github", "GOOGLE": "google", "OIDC": "openid_connect"}.items():
    if _client_id := env.str(f"{_name}_CLIENT_ID", ""):
        _app: dict[str, Any] = {
            "client_id": _client_id,
            "secret": env.str(f"{_name}_CLIENT_SECRET"),
        }
        if _name == "OIDC":
            _app |= {"provider_id": "sso", "name": env.str("OIDC_NAME", "Single sign-on")}
            _app["settings"] = {"server_url": env.str("OIDC_URL")}
        SOCIALACCOUNT_PROVIDERS[_provider] = {"APPS": [_app], "OAUTH_PKCE_ENABLED": True}
SOCIALACCOUNT_ADAPTER = "awareness.dashboard.signin.SocialAccountAdapter"

# Django

INSTALLED_APPS = [
    "awareness.dashboard",
    "awareness.core",
    "awareness.workflows",
    "awareness.accounts",
    "billing",
    "memories",
    "squads",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    *(f"allauth.socialaccount.providers.{name}" for name in SOCIALACCOUNT_PROVIDERS),
    "django.contrib.auth",
    # After the apps above, whose admin pages it takes away.
    "awareness.console",
    "awareness.console.apps.ConsoleAdminConfig",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "awareness.core.middleware.EdgeMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "awareness.dashboard.policy.content_policy",
]
ROOT_URLCONF = "awareness.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "awareness.dashboard.tags",
                "django.contrib.humanize.templatetags.humanize",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.REQUEST_BYTES
TIME_ZONE = "UTC"
USE_I18N = False
STATIC_URL = "/static/"
# Files are served from the apps themselves, so an install needs no collectstatic step.
WHITENOISE_USE_FINDERS = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "masked": {
            "class": "awareness.core.logs.MaskingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "masked"}},
    "root": {"handlers": ["stderr"], "level": env.str("LOG_LEVEL", "WARNING").upper()},
    "loggers": {
        "django": {"handlers": [], "level": "NOTSET"},
        "django.request": {"level": "ERROR"},
        "django.server": {"handlers": ["stderr"], "level": "INFO", "propagate": False},
    },
}

# Sign-in

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_ADAPTER = "awareness.dashboard.signin.AccountAdapter"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*", "password2*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
SENDS_MAIL = bool(env.str("EMAIL_URL", ""))
ACCOUNT_EMAIL_VERIFICATION = "optional" if SENDS_MAIL else "none"
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Awareness] "
ACCOUNT_DEFAULT_HTTP_PROTOCOL = urlsplit(PUBLIC_URL).scheme
MFA_TOTP_ISSUER = "Awareness"
# A code that was typed just before it changed still counts.
MFA_TOTP_TOLERANCE = 1
# Or a stranger could sign up under somebody's address, and lock them out of it.
MFA_ALLOW_UNVERIFIED_EMAIL = not (SENDS_MAIL and OPEN_SIGNUP)
ALLAUTH_TRUSTED_PROXY_COUNT = env.int("TRUSTED_PROXIES", 0)
DEFAULT_FROM_EMAIL = env.str("EMAIL_FROM", "awareness@localhost")
# With no mail server, mail is dropped: printing it would put reset links in the log.
globals().update(env.email_url_config(env.str("EMAIL_URL", "") or "dummymail://"))

# The API

REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "UNAUTHENTICATED_USER": None,
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Awareness server",
    "DESCRIPTION": "A shared memory for coding agents. Send `Authorization: Bearer aw_…`.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    # Choices stay beside their fields: cards, skills and tasks each have a `status` of their own.
    "POSTPROCESSING_HOOKS": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    # Swagger UI would otherwise send the document's address to its makers' validator.
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}
