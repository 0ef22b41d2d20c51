import pytest

from logscope.secrets import mask_secrets


@pytest.mark.parametrize(
    "text",
    [
        "login password=hunter22 ok",
        'DB_PASSWORD: "hunter22 x"',
        '{"apiKey":"hunter22"}',
        '{"log":"{\\"token\\":\\"hunter22\\"}"}',
        "GET /a?access_token=hunter22&b=1",
        "Authorization: Basic hunter22",
        "connect postgres://shop:hunter22@db/orders",
        "run --client-secret hunter22",
        "ALTER USER shop PASSWORD 'hunter22'",
        "AWS_SECRET_ACCESS_KEY=hunter22",
        "-----BEGIN RSA PRIVATE KEY-----\nhunter22\n-----END RSA PRIVATE KEY-----",
        "sent eyJhunter22aa.hunter22aa.hunter22",
    ],
)
def test_secrets_are_masked(text):
    assert "hunter22" not in mask_secrets(text)
    assert "<SECRET>" in mask_secrets(text)


@pytest.mark.parametrize("text", ["Failed password for root", "bypass=1 tokens=12", "task-0123456789abcdefghijk done"])
def test_other_text_is_left(text):
    assert mask_secrets(text) == text
