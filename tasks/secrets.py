"""Hiding credentials, because results and reports get forwarded."""

import re
from itertools import pairwise

from pydantic import JsonValue

HIDDEN = "***"

# Whole words, so that `api_key` and `authToken` are hidden, but not `tokenizer` or `max_tokens`.
_SECRET_WORD = re.compile(
    r"(?:^|_)(?:\w*(?:password|passwd|secret|token|(?:api|access|account|app|auth|client"
    r"|encryption|licen[cs]e|master|private|secret|session|shared|signing|subscription)key)"
    r"|secrets|key|pass|pwd|passphrase|auth|authorization|bearer|cookie|credentials?|dsn|sas|sig"
    r"|signature|webhook)\d*(?:_|$)"
)
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|\W")
# Up to the last @, since people leave / and @ in passwords unescaped.
_USER_INFO = re.compile(r"(?<=://)(?:[^\s/:@]*:(?!\d+/)\S*|[^\s/]*)@")
_QUERY = re.compile(r"(://[^\s?]*\?)[^\s=/]*=[^\s'\"]*")
_ASSIGNMENT = re.compile(r"""(?<![\w.-])([\w.-]+)=('[^']*'|"[^"]*"|[^\s;,&\]]+)""")
_QUOTED_KEY = re.compile(
    r"""((["'])([\w.-]+)\2\s*:\s*)("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w.+-]+)"""
)
_HEADER = re.compile(r"(?<![\w./@-])([\w-]+):(?!//)[ \t]*(?=\S)")
_OPTION = re.compile(r"""(?<!\S)(--?[\w-]+)\s+('[^']*'|"[^"]*"|[^\s-]\S*)""")
_FLAG = re.compile(r"--?[\w-]+")
_BEARER = re.compile(r"(?<=\bBearer )\S+")


def mask(value: JsonValue) -> JsonValue:
    """`value` with credentials hidden, in URLs and under keys that look secret."""
    if isinstance(value, dict):
        return {key: HIDDEN if _is_secret(key) else mask(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_mask_item(item, before) for before, item in pairwise([None, *value])]
    return _mask_setting(value) if isinstance(value, str) else value


def mask_text(text: str) -> str:
    """`text` without the user and query of any URL, or the values of `password=…` and the like.

    >>> mask_text("postgresql://ann:pw@db/ml?sslkey=k")
    'postgresql://***@db/ml?***'
    """
    text = _QUERY.sub(rf"\1{HIDDEN}", _USER_INFO.sub(f"{HIDDEN}@", text))
    text = _ASSIGNMENT.sub(lambda it: f"{it[1]}={HIDDEN}" if _is_secret(it[1]) else it[0], text)
    text = _QUOTED_KEY.sub(
        lambda it: f"{it[1]}{it[2]}{HIDDEN}{it[2]}" if _is_secret(it[3]) else it[0], text
    )
    return _BEARER.sub(HIDDEN, text)


def _mask_item(item: JsonValue, before: JsonValue) -> JsonValue:
    """An item of a list, which may follow `--password` or be a pair of a name and its value."""
    if isinstance(before, str) and _FLAG.fullmatch(before) and _is_secret(before):
        return HIDDEN
    match item:
        case [str(name), _] if _is_secret(name):
            return [mask(name), HIDDEN]
    return mask(item)


def _mask_setting(text: str) -> str:
    """Also hides `Name: value` and `--name value`, which in a message would be plain wording."""

    def line(found: re.Match[str]) -> str:
        header = next((it for it in _HEADER.finditer(found[0]) if _is_secret(it[1])), None)
        return found[0][: header.end()] + HIDDEN if header else found[0]

    text = re.sub(r".+", line, mask_text(text))
    return _OPTION.sub(lambda it: f"{it[1]} {HIDDEN}" if _is_secret(it[1]) else it[0], text)


def _is_secret(key: str) -> bool:
    return bool(_SECRET_WORD.search(_WORD_BREAK.sub("_", key).lower()))
