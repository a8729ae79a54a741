"""Hiding credentials, because results and reports get forwarded."""

import re

from pydantic import JsonValue

HIDDEN = "***"

# Whole words, so that `api_key` and `authToken` are hidden, but not `tokenizer` or `max_tokens`.
_SECRET_WORD = re.compile(
    r"(?:^|_)(?:\w*(?:password|passwd|secret|token|apikey|accesskey)|secrets|key|pass|pwd"
    r"|passphrase|auth|authorization|bearer|cookie|credentials?|dsn|sas|sig|signature|webhook)"
    r"\d*(?:_|$)"
)
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|\W")
# Up to the last @, since people leave / and @ in passwords unescaped.
_USER_INFO = re.compile(r"(?<=://)(?:[^\s/:@]*:(?!\d+/)\S*|[^\s/]*)@")
_QUERY = re.compile(r"(://[^\s?]*\?)[^\s=/]*=[^\s'\"]*")
_ASSIGNMENT = re.compile(r"""(?<![\w.-])([\w.-]+)=('[^']*'|"[^"]*"|[^\s;,&\]]+)""")
_BEARER = re.compile(r"(?<=\bBearer )\S+")


def mask(value: JsonValue) -> JsonValue:
    """`value` with credentials hidden, in URLs and under keys that look secret."""
    if isinstance(value, dict):
        return {key: HIDDEN if _is_secret(key) else mask(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [mask(inner) for inner in value]
    return mask_text(value) if isinstance(value, str) else value


def mask_text(text: str) -> str:
    """`text` without the user and query of any URL, or the values of `password=…` and the like.

    >>> mask_text("postgresql://ann:pw@db/ml?sslkey=k")
    'postgresql://***@db/ml?***'
    """
    text = _QUERY.sub(rf"\1{HIDDEN}", _USER_INFO.sub(f"{HIDDEN}@", text))
    text = _ASSIGNMENT.sub(lambda it: f"{it[1]}={HIDDEN}" if _is_secret(it[1]) else it[0], text)
    return _BEARER.sub(HIDDEN, text)


def _is_secret(key: str) -> bool:
    return bool(_SECRET_WORD.search(_WORD_BREAK.sub("_", key).lower()))
