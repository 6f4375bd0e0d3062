from base64 import b64encode

import pytest

from batchmeter.apps.notifier.service import has_receivers
from batchmeter.apps.notifier.settings import NotifySettings
from batchmeter.cli.configuration import declared
from tests.harness.commands import refusal, run
from tests.harness.receivers import Webhook

SETTINGS = declared(NotifySettings)


@pytest.mark.parametrize(
    "url",
    [
        *("s3cret", "ftp://localhost/s3cret", "http:///s3cret", "http://[s3cret/"),
        *("http://localhost:s3cret/", "http://s3cret..localhost/", "http://localhost/s3cret é"),
    ],
)
def test_a_bad_url_is_not_repeated(url):
    with pytest.raises(ValueError, match="accepted is an http") as raised:
        SETTINGS["webhook"].parse(url)
    assert "s3cret" not in str(raised.value)


def test_a_secret_may_lack_its_prefix_and_its_padding():
    key = bytes(range(224, 256))
    text = b64encode(key).decode()
    spellings = (f"whsec_{text}", text, text.rstrip("="))
    assert set(map(SETTINGS["webhook_secret"].parse, spellings)) == {(key,)}


@pytest.mark.parametrize("secret", ["whsec_s3cret00", "my s3cret, long enough but not in base64!"])
def test_a_bad_secret_is_refused_and_not_repeated(secret):
    line = refusal("notify", webhook_secret=secret)
    assert line.startswith("batchmeter: BATCHMETER_WEBHOOK_SECRET: accepted is whsec_")
    assert "s3cret" not in line


def test_it_needs_a_receiver():
    assert "give --alertmanager, --slack, --teams or --webhook" in refusal("notify")


@pytest.mark.parametrize("name", ["slack_file", "teams_file", "webhook_file"])
def test_urls_can_come_from_a_file(name, tmp_path):
    urls = ("http://localhost/a?sp=%2Frun,x&sig=s3cret", "http://localhost/b")
    (path := tmp_path / "urls").write_bytes("\ufeff{}\r\n\r\n {}\r\n".format(*urls).encode())
    assert SETTINGS[name].parse(str(path)) == urls
    assert has_receivers(NotifySettings(**{name: urls}))
    for text, cause in (("\n", "is empty"), ("localhost/s3cret", "accepted is an http")):
        path.write_text(text)
        with pytest.raises(ValueError, match=cause) as raised:
            SETTINGS[name].parse(str(path))
        assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    "words",
    [
        "notify --slack-file URL",
        "notify --slack URL URL",
        "--teams URL notify",
        "serve --once --data data --teams URL URL",
        "serve --once --data data --teams URL --teams URL",
    ],
)
def test_a_misplaced_url_is_not_repeated(words, tmp_path):
    with Webhook() as hook:
        result = run(*words.replace("URL", f"{hook.url}/s3cret").split(), cwd=tmp_path, status=2)
    assert "s3cret" not in result.out + result.err
