import json
import shlex

import pytest
from driving import User, Visitor, running_app


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with running_app(folder) as (_, address):
        yield address, folder


@pytest.fixture
def user(browser, server):
    user = User(browser, server[0])
    yield user
    user.page.close()
    assert user.trouble == []
    assert [url for url in user.requests if not url.startswith((server[0], "data:", "blob:"))] == []


@pytest.fixture
def visitor(tmp_path_factory):
    visitor = Visitor(tmp_path_factory.mktemp("tab"))
    yield visitor
    visitor.loop.close()


@pytest.fixture
def reproduced(run, capsys, monkeypatch):
    """Runs the command and the code on screen in a folder, and gives the command's JSON once they agree."""

    def reproduced(user, folder, suffix=""):
        monkeypatch.chdir(folder)
        words = shlex.split(user.text(f"#command{suffix}"))
        arguments = words[words.index("agreekit") + 1 :]
        exec(user.text(f"#code{suffix}"), {})
        printed, ran = capsys.readouterr().out, run(*arguments)
        assert (ran.status, ran.out) == (0, printed)
        return json.loads(run(*arguments, "--json").out)

    return reproduced
