"""The sizes that the service accepts. docs/api.md lists them for users."""

REQUEST_BYTES = 10 * 2**20
CONTENT_BYTES = 2**20
METADATA_BYTES = 16 * 2**10
EVENTS_PER_REQUEST = 5000
JSON_DEPTH = 32
LABEL_CHARS = 255
TITLE_CHARS = 500
TAGS = 50
