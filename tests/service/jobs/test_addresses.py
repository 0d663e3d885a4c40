"""What `--store` takes, and that no refusal shows a password."""

from urllib.parse import quote

import pytest

from tests.service.internals import StartError, open_store
from tests.service.machine import redis_server

PASSWORD = "12/hun#ter?two=@[&]"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("guarded"), "--requirepass", PASSWORD) as (url, _):
        yield url.split("/")[2]


def refusal(address):
    with pytest.raises(StartError, match="cannot open the job store") as refused:
        open_store(address)
    return str(refused.value)


@pytest.mark.parametrize(
    "address",
    [
        "redis://:{plain}@{host}/0",
        "REDIS://default:{plain}@{host}?ssl=false&decode_responses=true",
        "redis://:{quoted}@{host}/0",
        "redis://{host}/0?password={quoted}",
    ],
)
def test_a_password_may_hold_any_sign(host, address):
    quoted = quote(PASSWORD, safe="@" if "?password" in address else "")
    store = open_store(address.format(plain=PASSWORD, quoted=quoted, host=host))
    assert store.count_bytes() == 0


@pytest.mark.parametrize("sign", "/#?@&[%: ")
@pytest.mark.parametrize(
    "address",
    [
        "redis://:{password}@{host}/0",
        "redis://user:{password}@{host}x/0",
        "redis://{host}/0?password={password}=1",
        "unix://user:{password}@{folder}/none",
        "redis:/:{password}@{host}",
        ":{password}@{host}",
        "postgres://user:{password}@{host}",
    ],
)
def test_no_refusal_shows_a_password(host, tmp_path, monkeypatch, address, sign):
    monkeypatch.chdir(tmp_path)
    message = refusal(address.format(password=f"hunter{sign}secret", host=host, folder=tmp_path))
    assert "hunter" not in message and "secret" not in message
    assert list(tmp_path.iterdir()) == []


def test_options_are_understood_or_refused(host):
    address = f"redis://:{PASSWORD}@{host}/0?socket_timeout=0.2&socket_connect_timeout=0.2"
    assert host in refusal(f"{address}&ssl=true")  # this Redis speaks no TLS
    assert "does not know an option" in refusal(f"{address}&colour=red")
    assert "must have the form" in refusal(f"{address}&db=first")


def test_the_default_store_is_private_and_in_the_data_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_path", lambda name, author: tmp_path / name)
    open_store(None)
    files = list((tmp_path / "mdpdsl").iterdir())
    assert tmp_path / "mdpdsl" / "jobs.sqlite3" in files
    assert {each.stat().st_mode & 0o077 for each in files} == {0}


def test_a_file_that_is_no_store_is_left_as_it_is(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("not a database\n" * 100)
    for path in (notes, tmp_path):
        assert str(path) in refusal(str(path))
    assert notes.read_text() == "not a database\n" * 100
