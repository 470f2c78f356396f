import pickle
import traceback

import pytest

from tests.support.chat_server import Answer, ChatServer, legal_move, tokens_in
from tests.text.support import views_of
from trio_env import make_agent
from trio_env.agents.replies import ServerError
from trio_env.records import self_play
from trio_env.text import BadReply, TextAgent, messages_for, parse_move
from trio_env.text.chat import ChatAgent

KEY = "sk-made-up-for-this-test"


@pytest.fixture(scope="module")
def view():
    return views_of("simple-3")[20]


@pytest.fixture(scope="module")
def running():
    with ChatServer() as server:
        yield server


@pytest.fixture
def server(running, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    running.requests.clear()
    running.authorizations.clear()
    running.answer = legal_move
    return running


def chat(server, *answers, **arguments):
    """The server gives these answers, and then legal moves."""
    left = list(answers)
    server.answer = lambda messages: left.pop(0) if left else legal_move(messages)
    return ChatAgent("stand-in", server.url, **arguments)


def test_a_function_gets_the_whole_prompt_and_one_more_try_with_the_reason(view):
    asked, replies = [], iter(["Move: mid 77, as my hand is SECRET", "Move: low 1", "Move: low 1"])
    agent = TextAgent(lambda messages: asked.append(messages) or next(replies), memory="recall")
    assert agent.act(view) == agent.act(view) == parse_move(view, "low 1")
    assert asked[0] == asked[2] == messages_for(view, "recall")
    assert '"mid 77" is not a legal move' in asked[1][-1]["content"]
    assert asked[1][-1]["content"].startswith(asked[0][-1]["content"])
    assert "SECRET" not in str(asked)


def test_two_bad_replies_forfeit(view):
    agent = TextAgent(lambda messages: "pass")
    action, replies = agent.decide(view)
    assert action is None and [reply.fault for reply in replies] == ["unparsable"] * 2
    with pytest.raises(BadReply, match="unparsable and unparsable"):
        agent.act(view)
    with pytest.raises(ValueError, match="not on move"):
        agent.act(views_of("simple-3")[-1])
    with pytest.raises(TypeError, match="must be text, not a dict"):
        TextAgent(lambda messages: messages[0]).act(view)


def test_the_server_gets_the_prompt_the_arguments_and_the_key(server, view):
    (reply,) = chat(server, temperature=0, max_tokens=9, memory="table").decide(view).replies
    messages = messages_for(view, "table")
    expected = {"model": "stand-in", "temperature": 0, "max_tokens": 9, "messages": messages}
    assert server.requests == [expected] and server.authorizations == {f"Bearer {KEY}"}
    assert reply == (legal_move(messages), None, tokens_in(messages), 5)


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (None, "empty"),
        (Answer(reasoning="Move: low 1"), "empty"),
        (Answer(None, "length", reasoning="Hm"), "cut_off"),
        (Answer("Move: low 1", "length"), "cut_off"),
        ("Hello", "unparsable"),
        ("Move: offer 3", "illegal"),
    ],
)
def test_bad_replies_are_told_apart(server, view, answer, fault):
    action, replies = chat(server, answer).decide(view)
    assert action in view.legal_actions and [reply.fault for reply in replies] == [fault, None]
    assert (getattr(answer, "reasoning", None) or "") in replies[0].text


def test_missing_usage_is_not_counted_as_zero(server, view):
    (reply,) = chat(server, Answer("Move: low 1", usage=False)).decide(view).replies
    assert reply == ("Move: low 1", None, None, None)


@pytest.mark.parametrize("failure", [429, 500, Answer(delay=2)], ids=["429", "500", "time-out"])
def test_a_failing_call_is_repeated_and_is_no_bad_reply(server, view, failure):
    action, replies = chat(server, failure, timeout=0.7).decide(view)
    assert action in view.legal_actions and len(replies) == 1 and len(server.requests) == 2


@pytest.mark.parametrize(
    ("failure", "calls", "cause"),
    [
        (503, 3, "503"),
        (Answer(f"wrong key {KEY}", status=401), 1, r"wrong key \[key\]"),
        (Answer(body=b"<html>"), 1, "no chat completion: <html>"),
        (Answer(body=b'{"choices": []}'), 1, "no chat completion"),
        (Answer("Move: low 1", "abort"), 1, "abort"),
        (Answer(status=307, headers=[("Location", "/elsewhere")]), 1, "307"),
    ],
)
def test_a_server_that_keeps_failing_is_an_error_and_no_forfeit(
    server, view, failure, calls, cause
):
    with pytest.raises(ServerError, match=cause) as caught:
        chat(server, "Hello", *[failure] * 3, retries=2).decide(view)
    assert len(server.requests) == 1 + calls
    assert caught.value.__context__ is None
    assert KEY not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("whole", "context", "calls"), [(900, 256, 1), (2100, 2048, 2), (2048, 8192, 2)]
)
def test_a_prompt_that_the_server_cuts_is_refused(server, view, whole, context, calls):
    view = views_of("simple-3")[-2]
    agent, first = chat(server), tokens_in(messages_for(view))

    def answer(messages):
        tokens = min(whole + tokens_in(messages) - first, context)
        return Answer(legal_move(messages), usage={"prompt_tokens": tokens})

    server.answer = answer
    if whole < context:
        assert agent.act(view) in view.legal_actions
    else:
        with pytest.raises(ServerError, match=f"read only {context:,} tokens"):
            agent.act(view)
    assert len(server.requests) == calls


def test_the_key_stays_out_of_replies_and_copies(server, view, monkeypatch):
    agent = chat(server, Answer(f"{KEY}\nMove: low 1", reasoning=KEY))
    assert KEY not in str(agent.decide(view)) and KEY.encode() not in pickle.dumps(agent)
    assert pickle.loads(pickle.dumps(agent)).act(view) in view.legal_actions
    monkeypatch.setenv("OTHER_KEY", "other")
    chat(server, key_variable="OTHER_KEY").act(view)
    assert server.authorizations == {f"Bearer {KEY}", "Bearer other"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"base_url": None}, "needs a model and a base_url"),
        ({"base_url": "127.0.0.1:8000"}, "must begin with http"),
        ({"base_url": f"http://me:{KEY}@127.0.0.1/v1"}, "no password"),
        ({"key_variable": KEY}, "is not set"),
        ({"max_tokens": 0}, "max_tokens must be"),
        ({"memory": "all"}, "memory must be"),
    ],
)
def test_bad_arguments_are_refused_at_once(server, monkeypatch, arguments, cause):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    with pytest.raises(ValueError, match=cause) as caught:
        ChatAgent(**{"model": "stand-in", "base_url": server.url} | arguments)
    assert KEY not in str(caught.value) and not server.requests


def test_the_spec_makes_the_agent(server, view):
    spec = f"chat@model=1.50, base_url={server.url},temperature=0.5"
    assert make_agent(spec, seed=1, memory="table").act(view) in view.legal_actions
    assert (server.requests[0]["model"], server.requests[0]["temperature"]) == ("1.50", 0.5)
    with pytest.raises(ValueError, match="needs a model and a base_url"):
        make_agent("chat")


@pytest.mark.parametrize(
    "spec",
    [
        "chat@model=m,base_url=URL,api_key=KEY",
        "chat@model=m,base_url=URL,api-key=KEY",
        "chat@model=m,base_url=URL?KEY",
        "chat@model=m,base_url=URL,key_variable=KEY",
        "chat@model=m,base_url=http://me:KEY@127.0.0.1/v1",
        "chat@http://me:KEY@127.0.0.1/v1",
        "mixture@[chat@model=m,base_url=URL,key=KEY]=1",
    ],
)
def test_a_spec_that_holds_a_key_is_refused_and_not_quoted(server, spec):
    with pytest.raises(ValueError, match="OPENAI_API_KEY") as caught:
        make_agent(spec.replace("URL", server.url).replace("KEY", KEY))
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_self_play_keeps_replies_and_forfeits(server):
    server.answer = lambda messages: legal_move(messages) if len(server.requests) < 3 else "Pass"
    first, second = self_play([{"model": server.spec}, "memory", "memory"], 2)
    moves = [move for move, (view, _) in enumerate(first.decisions()) if view.seat == 0]
    assert list(first.replies) == [*moves, len(first.moves)] and len(moves) == 2
    assert first.result.payoffs == second.result.payoffs == (-1, 0.5, 0.5)
    assert second.replies == {len(second.moves): ("Pass", "Pass")}
