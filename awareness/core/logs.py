"""Keep credentials out of logs, wherever in a message or traceback they turn up."""

import logging
import re

_CREDENTIAL = re.compile(r"(/k/|/login/|/invitations/|\bawt?_)[\w%-]{16,}")


class MaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _CREDENTIAL.sub(r"\1***", super().format(record))
