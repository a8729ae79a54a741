import pytest

from heldout.tasks.secrets import mask, mask_text


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("s3://AKIA:ab/c+d@bucket/t.parquet", "s3://***@bucket/t.parquet"),
        ("postgresql://ann:p@ss@db:5432/ml", "postgresql://***@db:5432/ml"),
        ("https://t0ken@host/repo", "https://***@host/repo"),
        ("https://host/f?X-Amz-Signature=abc&x=1 failed", "https://host/f?*** failed"),
        ("Server=db;Password=pw;Database=ml", "Server=db;Password=***;Database=ml"),
        ('{"user": "a", "password": "p\\"w"}', '{"user": "a", "password": "***"}'),
        ("Accept: a/b\nX-Api-Key: abc", "Accept: a/b\nX-Api-Key: ***"),
        ("Authorization: Basic abc", "Authorization: ***"),
        ("run --fast --password pw --user a", "run --fast --password *** --user a"),
        ("Bearer abc.def", "Bearer ***"),
    ],
)
def test_credentials_in_text_are_hidden(text, masked):
    assert mask(text) == masked


@pytest.mark.parametrize("text", ["s3://bucket/day=1/part-?.parquet", "tcp://host:8786/a@b", "a@b"])
def test_other_text_is_left_alone(text):
    assert mask(text) == text


def test_values_under_secret_keys_are_hidden_at_any_depth():
    secret = [
        "api_key",
        "authToken",
        "PASSWORD",
        "aws_secret_access_key",
        "X-Api-Key",
        "accountkey",
    ]
    plain = ["max_tokens", "tokenizer", "author", "passes", "keyword", "sigma"]
    masked = mask({"params": [dict.fromkeys(secret + plain, 1)]})
    assert masked == {"params": [dict.fromkeys(secret, "***") | dict.fromkeys(plain, 1)]}


def test_values_after_secret_names_in_lists_are_hidden():
    assert mask(["--password", "pw", "--user", "a"]) == ["--password", "***", "--user", "a"]
    assert mask([["token", "t"], ["user", "a"]]) == [["token", "***"], ["user", "a"]]


def test_lists_of_columns_and_the_wording_of_errors_are_left_alone():
    assert mask({"features": ["token", "age"]}) == {"features": ["token", "age"]}
    assert mask_text("KeyError: unknown key: age") == "KeyError: unknown key: age"
