"""Model-written notes to search among."""

from itertools import product

PROJECT_NOTES = [
    "The connection pool is sized at twice the number of cores.",
    "Idle workers are shut down after ten minutes.",
    "The ledger service writes one row for each side of a transfer.",
    "Max upload size is 25 MB at the proxy.",
    "Database migrations run before the new pods take traffic.",
    "We lint Go code with golangci-lint in CI.",
    "The svc folder holds one package for each deployable.",
    "Acme's staging account lives in eu-west-1.",
    "Feature flags are read once at start-up.",
    "Retries use exponential back-off with jitter.",
    "Logs are JSON, one object on each line.",
    "The mobile app caches the home feed for five minutes.",
    "Invoices are rendered to PDF by a separate worker.",
    "Customer emails go out through a queue, never inline.",
    "The search box debounces input by 200 ms.",
    "Release notes are generated from pull request titles.",
    "Timestamps are stored in UTC and shown in the user's zone.",
    "The on-call rota changes on Wednesday mornings.",
    "Images are resized on upload and served from the CDN.",
    "Integration tests need a running Postgres.",
]

BILLING_NOTES = [
    f"{change} {part}."
    for change, part in product(
        [
            "Fixed a rounding error in",
            "Added unit tests for",
            "Moved the currency conversion out of",
            "Logged the Stripe request id in",
            "Removed a redundant database query from",
        ],
        [
            "the invoice total",
            "the proration logic",
            "the refund handler",
            "the VAT calculation",
            "the dunning emails",
            "the coupon validator",
            "the payment webhook",
            "the subscription renewal job",
            "the credit note export",
            "the usage meter",
        ],
    )
]

# A note, and a question about it that shares no word with it.
PARAPHRASE = ("Our automobile needs new brakes before winter.", "car repair due soon?")
