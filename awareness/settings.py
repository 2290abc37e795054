"""Django settings, from the AWARENESS_* variables in docs/reference/configuration.md."""

import os
import ssl
from typing import Any
from urllib.parse import urlsplit

from django.http.request import split_domain_port
from environ import Env

from awareness.core import limits
from awareness.core.postgres.connections import Connection
from awareness.runtime import database_url
from awareness.runtime import environment as env
from awareness.runtime.folders import DataFolder, cache_dir

DATA = DataFolder.from_environment()
SECRET_KEY = env.text("SECRET_KEY") or DATA.secret_key()
SECRET_IS_GIVEN = bool(env.text("SECRET_KEY"))
ENCRYPTION_KEYS = env.keys("ENCRYPTION_KEYS")
DEBUG = env.flag("DEBUG")

# Addresses

# `awareness up --local` sets this to the project that keyless callers get.
LOCAL_PROJECT = env.text("LOCAL_PROJECT")
_public_url = env.shaped("PUBLIC_URL", r"https?://[^/?#@\s]+/*", "https://memory.example.com")
PUBLIC_URL = (_public_url or DATA.last_url()).rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if not LOCAL_PROJECT:
    ALLOWED_HOSTS += [
        split_domain_port(urlsplit(PUBLIC_URL).netloc)[0],
        *env.items("ALLOWED_HOSTS"),
    ]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
MCP_ORIGINS = env.origins("MCP_ORIGINS")
# Cookies are shared between ports, and a developer's localhost has other Django sites.
SESSION_COOKIE_NAME = "awareness_session"
CSRF_COOKIE_NAME = "awareness_csrf"
CSRF_FAILURE_VIEW = "awareness.dashboard.refusals.csrf_failure"

if PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    # A sidecar may mark a probe as plain HTTP, and the kubelet takes a redirect for a success.
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz)$"]
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    # Under a year, so that browsers' preload lists take the host only if its operator means it.
    SECURE_HSTS_SECONDS = env.number("HSTS_SECONDS", 30 * 24 * 3600)
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    if DEBUG:
        raise env.wrong("DEBUG", "shows secrets to visitors, and must be off on a public server")
    if len(SECRET_KEY) < 50 or len(set(SECRET_KEY)) < 5:
        raise env.wrong("SECRET_KEY", "is too short. Make one with `openssl rand -hex 32`")

# Postgres and Redis

WEB_PROCESSES = env.number("WEB_PROCESSES", 1, least=1)
WEB_THREADS = 8
EMBEDDED_DATABASE = not env.text("DATABASE_URL").strip()
_database = database_url.read(default=DATA.database_url)
_database["OPTIONS"] = {
    # A server that has vanished is noticed in seconds, not in TCP's own hours.
    "connect_timeout": 3,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 15_000,
    **_database["OPTIONS"],
    # It grows to one for each thread: a web process has 11 that use Postgres, and a worker one for
    # each kind of job. On a timeout the backend probes.
    "pool": {
        "min_size": 1,
        "max_size": 24,
        "timeout": 0.5,
        "connection_class": Connection,
    },
}
DATABASES = {"default": _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env.url("REDIS_URL", "rediss?|unix", "redis://host:6379") or DATA.redis_url
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": REDIS_URL,
        "OPTIONS": {"socket_connect_timeout": 1, "socket_timeout": 1},
    }
}

# Celery has its own spelling for a socket and its database number.
CELERY_BROKER_URL = (
    REDIS_URL.replace("unix://", "redis+socket://").replace("?db=", "?virtual_host=")
    if REDIS_URL.startswith("unix://")
    else REDIS_URL
)
if REDIS_URL.startswith("rediss://") and "ssl_" not in REDIS_URL:
    # Unless it is told to, Celery checks no certificate.
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "socket_connect_timeout": 1,
    "socket_timeout": 5,
    "ack_emulation": False,
}
# Or a prefork worker would close the pool after each message, under the jobs that are running.
CELERY_DB_REUSE_MAX = 2**62
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULER = "awareness.beat:SweepScheduler"
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds}
    for task, seconds in {
        "memories.tasks.sweep": 2,
        "memories.tasks.tend_vector_indexes": 15,
        "memories.tasks.purge_deleted": 5,
        "memories.tasks.score_cards": 2,
        "memories.tasks.nightly_upkeep": 300,
        "memories.jobs.drop_old_injections": 300,
        "memories.jobs.drop_old_deliveries": 300,
        "awareness.dashboard.jobs.import_uploads": 5,
        "squads.tasks.end_lapsed_leases": 15,
        "squads.jobs.embed_tasks": 5,
        "squads.tasks.fire_schedules": 5,
        "billing.tasks.gather_usage": 60,
        "billing.tasks.follow_stripe": 30,
        "billing.tasks.reconcile": 600,
        "awareness.workflows.tasks.warn_owners": 300,
        "awareness.workflows.jobs.expire_conversations": 60,
        "awareness.accounts.tasks.purge_expired": 60,
        "awareness.accounts.jobs.encrypt_authenticators": 60,
    }.items()
}

# The service

RATE_LIMIT = env.number("RATE_LIMIT", 6000)
INJECTION_DAYS = min(env.number("INJECTION_DAYS", 30, least=1), 36_500)
OPEN_SIGNUP = env.flag("OPEN_SIGNUP")
WEBHOOK_ALLOW = env.networks("WEBHOOK_ALLOW")
METRICS_TOKEN = env.shaped("METRICS_TOKEN", r"[!-~]{16,}", "the output of `openssl rand -hex 16`")

# Billing

BILLING = env.flag("BILLING")
PAYMENT_GRACE_DAYS = env.number("PAYMENT_GRACE_DAYS", 7)
STRIPE_SECRET_KEY = env.text("STRIPE_SECRET_KEY").strip()
STRIPE_WEBHOOK_SECRET = env.text("STRIPE_WEBHOOK_SECRET").strip()
STRIPE_API_URL = env.text("STRIPE_API_URL", "https://api.stripe.com")
if STRIPE_SECRET_KEY:
    env.needed("STRIPE_WEBHOOK_SECRET", "beside the secret key")

# The embedding model, and the one for deep search

MODEL_CACHE_DIR = cache_dir() / "models"
EMBEDDING_MODEL = env.text("EMBEDDING_MODEL", "Xenova/all-MiniLM-L6-v2")
EMBEDDING_QUERY_PREFIX = env.text("EMBEDDING_QUERY_PREFIX")
EMBEDDING_PASSAGE_PREFIX = env.text("EMBEDDING_PASSAGE_PREFIX")
EMBEDDING_REVISION = env.text("EMBEDDING_REVISION")
EMBEDDING_FILE = env.text("EMBEDDING_FILE")
EMBEDDING_URL = env.shaped("EMBEDDING_URL", r"https?://[^/].*", "https://example.com/v1")
EMBEDDING_PRESET_FILES, _pooling = [], "mean"
if EMBEDDING_MODEL.lower() == "multilingual" and not EMBEDDING_URL:
    # It takes no prefixes.
    EMBEDDING_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"
    EMBEDDING_PRESET_FILES, _pooling = ["onnx/model_quint8_avx2.onnx"], "cls"
EMBEDDING_POOLING = env.choice("EMBEDDING_POOLING", ["mean", "cls", "last"], _pooling)
if EMBEDDING_URL:
    env.needed("EMBEDDING_MODEL", "to name a model of that endpoint")
EMBEDDING_API_KEY = env.text("EMBEDDING_API_KEY").strip()
EMBEDDING_QUERY_TYPE = env.text("EMBEDDING_QUERY_TYPE")
EMBEDDING_PASSAGE_TYPE = env.text("EMBEDDING_PASSAGE_TYPE")
EMBEDDING_BATCH_SIZE = env.number("EMBEDDING_BATCH_SIZE", 32, least=1)
EMBEDDING_EXTRA_BODY = env.json_object("EMBEDDING_EXTRA_BODY", '{"dimensions": 512}')
if EMBEDDING_EXTRA_BODY.keys() & {"model", "input"}:
    raise env.wrong("EMBEDDING_EXTRA_BODY", "cannot set `model` or `input`")
RERANK_MODEL = env.text("RERANK_MODEL", "cross-encoder/ms-marco-MiniLM-L6-v2")

# Libraries read these on import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["PROMETHEUS_DISABLE_CREATED_SERIES"] = "true"

# Sign-in through other sites

SOCIALACCOUNT_PROVIDERS: dict[str, Any] = {}
for _name, _provider in {"GITHUB": "github", "GOOGLE": "google", "OIDC": "openid_connect"}.items():
    if _client_id := env.text(f"{_name}_CLIENT_ID").strip():
        _app: dict[str, Any] = {
            "client_id": _client_id,
            "secret": env.needed(f"{_name}_CLIENT_SECRET", "beside the client id"),
        }
        if _name == "OIDC":
            _app |= {"provider_id": "sso", "name": env.text("OIDC_NAME", "Single sign-on")}
            _app["settings"] = {"server_url": env.needed("OIDC_URL", "beside the client id")}
        SOCIALACCOUNT_PROVIDERS[_provider] = {"APPS": [_app], "OAUTH_PKCE_ENABLED": True}
SOCIALACCOUNT_ADAPTER = "awareness.dashboard.adapters.SocialAccountAdapter"

# Django

INSTALLED_APPS = [
    "awareness.dashboard",
    "awareness.core",
    "awareness.archive",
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
    "oauth2_provider",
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
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "awareness.serving.programs.ProgramsMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "awareness.dashboard.adapters.AccountOutages",
    "awareness.dashboard.policy.content_policy",
    "awareness.dashboard.strays.lead_to_a_page",
]
ROOT_URLCONF = "awareness.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "awareness.dashboard.frame",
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
# An upload is not copied to the temporary folder a second time.
DATA_UPLOAD_MAX_MEMORY_SIZE = FILE_UPLOAD_MAX_MEMORY_SIZE = limits.REQUEST_BYTES
TIME_ZONE = "UTC"
USE_I18N = False
STATIC_URL = "/static/"
# Files are served from the apps themselves, so an install needs no collectstatic step.
WHITENOISE_USE_FINDERS = True

_log_format = env.choice("LOG_FORMAT", ["json", "text"], "text" if os.isatty(2) else "json")
_log_level = env.choice("LOG_LEVEL", ["debug", "info", "warning", "error", "critical"], "warning")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {"class": "awareness.core.logs.JsonFormatter"},
        "text": {"class": "awareness.core.logs.TextFormatter"},
    },
    "filters": {
        "crashes": {"()": "django.utils.log.CallbackFilter", "callback": lambda x: x.exc_info}
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _log_format}},
    # Below this level, libraries log the addresses and the bodies of their requests.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        **{
            name: {"level": _log_level.upper()}
            for name in ("awareness", "billing", "memories", "squads")
        },
        "django": {"handlers": [], "level": "NOTSET"},
        "django.request": {"filters": ["crashes"]},
        "django.server": {"handlers": ["stderr"], "level": "INFO", "propagate": False},
        # It quotes a failed job's error. core/lanes.py logs the failure without that.
        "celery.app.trace": {"level": "CRITICAL"},
        # They quote a webhook's address, and Celery's --loglevel lowers the root's level.
        **{name: {"level": "WARNING"} for name in ("httpx", "httpcore")},
        # It reports each attempt during an outage. The backend reports the outage once.
        "psycopg.pool": {"level": "ERROR"},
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
ACCOUNT_ADAPTER = "awareness.dashboard.adapters.AccountAdapter"
ACCOUNT_FORMS = {"reset_password": "awareness.dashboard.workspace.mail.ResetPasswordForm"}
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*", "password2*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
_mail_url = env.url("EMAIL_URL", r"smtp(s|\+tls|\+ssl)?|\w+mail", "smtp+tls://host:587")
SENDS_MAIL = bool(_mail_url)
ACCOUNT_EMAIL_VERIFICATION = "optional" if SENDS_MAIL else "none"
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Awareness] "
ACCOUNT_DEFAULT_HTTP_PROTOCOL = urlsplit(PUBLIC_URL).scheme
MFA_ADAPTER = "awareness.accounts.authenticators.EncryptingAdapter"
MFA_TOTP_ISSUER = "Awareness"
# A code that was typed just before it changed still counts.
MFA_TOTP_TOLERANCE = 1
# Or a stranger could sign up under somebody's address, and lock them out of it.
MFA_ALLOW_UNVERIFIED_EMAIL = not (SENDS_MAIL and OPEN_SIGNUP)
ALLAUTH_TRUSTED_PROXY_COUNT = env.number("TRUSTED_PROXIES", 0)
DEFAULT_FROM_EMAIL = env.mailbox("EMAIL_FROM", "awareness@localhost")
EMAIL_TIMEOUT = 10
# With no mail server, mail is dropped: printing it would put reset links in the log.
_mail = Env.email_url_config(_mail_url or "dummymail://")
if _mail["EMAIL_PORT"] == 465 and _mail.get("EMAIL_USE_TLS"):
    # That port speaks TLS from the first byte, but django-environ takes `smtps` for STARTTLS.
    _mail |= {"EMAIL_USE_TLS": False, "EMAIL_USE_SSL": True}
globals().update(_mail)

# OAuth for MCP clients

OAUTH_CLIENT_DOCUMENTS = env.flag("OAUTH_CLIENT_DOCUMENTS")
OAUTH2_PROVIDER = {
    "AUTHORIZATION_CODE_EXPIRE_SECONDS": 300,
    "ACCESS_TOKEN_EXPIRE_SECONDS": 3600,
    "REFRESH_TOKEN_EXPIRE_SECONDS": 30 * 24 * 3600,
    "REFRESH_TOKEN_REUSE_PROTECTION": True,
    "ALLOW_LOCALHOST_LOOPBACK": True,
    # For the toolkit's own forms, which are not served. Ours is accounts/oauth/redirects.py.
    "ALLOWED_REDIRECT_URI_SCHEMES": ["https"],
    "COMPLIANT_BCP_RFC9700_ACCESS_TOKEN_TRANSPORT": True,
    "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True,
    "COMPLIANT_BCP_RFC9700_IMPLICIT_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PASSWORD_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
    "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,
}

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
