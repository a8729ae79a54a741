import pytest

from heldout.tasks.secrets import mask


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("s3://AKIA:ab/c+d@bucket/t.parquet", "s3://***@bucket/t.parquet"),
        ("postgresql://ann:p@ss@db:5432/ml", "postgresql://***@db:5432/ml"),
        ("https://t0ken@host/repo", "https://***@host/repo"),
        ("https://host/f?X-Amz-Signature=abc&x=1 failed", "https://host/f?*** failed"),
        ("Server=db;Password=pw;Database=ml", "Server=db;Password=***;Database=ml"),
        ("Bearer abc.def", "Bearer ***"),
    ],
)
def test_credentials_in_text_are_hidden(text, masked):
    assert mask(text) == masked


@pytest.mark.parametrize("text", ["s3://bucket/day=1/part-?.parquet", "tcp://host:8786/a@b", "a@b"])
def test_other_text_is_left_alone(text):
    assert mask(text) == text


def test_values_under_secret_keys_are_hidden_at_any_depth():
    secret = ["api_key", "authToken", "PASSWORD", "aws_secret_access_key", "X-Api-Key"]
    plain = ["max_tokens", "tokenizer", "author", "passes", "keyword", "sigma"]
    masked = mask({"params": [dict.fromkeys(secret + plain, 1)]})
    assert masked == {"params": [dict.fromkeys(secret, "***") | dict.fromkeys(plain, 1)]}
