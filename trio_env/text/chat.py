"""The agent `chat`, for any server that speaks OpenAI's protocol for chat completions."""

import math
import os
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from trio_env._util.checks import check_int, check_real
from trio_env._util.extras import require
from trio_env.agents.replies import ServerError
from trio_env.text.agent import Completion, TextAgent
from trio_env.text.prompts import Messages

_KEY_VARIABLE = "OPENAI_API_KEY"
_SHORTEST_SECRET = 8  # shorter keys are stand-ins, such as "x", and also occur in plain text
_EXAMPLE = "chat@model=NAME,base_url=http://127.0.0.1:8000/v1"


class _Message(BaseModel):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None


class _Response(BaseModel):
    """The client itself passes on whatever a server sends."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class ChatAgent(TextAgent):
    """A language model behind a server such as vLLM or Ollama. It needs the extra `chat`.

    Args:
        model: The model's name on the server.
        base_url: The server's address, such as "http://127.0.0.1:8000/v1". There is no default.
        memory: How much is told of the past: "table", "history" or "recall".
        temperature: The temperature of sampling. By default, the server chooses.
        max_tokens: The most tokens in one reply. By default, the server chooses.
        timeout: The seconds to wait for one reply.
        retries: How often a failing call is repeated, after growing pauses.
        key_variable: The environment variable that holds the key. By default it is
            `OPENAI_API_KEY`, which need not be set.

    Raises:
        ValueError: If an argument is missing or not valid.
        ImportError: If the extra `chat` is not installed.
    """

    def __init__(
        self,
        model: str | None = None,
        base_url: str | None = None,
        memory: str = "history",
        temperature: float | None = None,
        max_tokens: int | None = None,
        timeout: float = 600,
        retries: int = 4,
        key_variable: str | None = None,
    ) -> None:
        if not model or not base_url:
            raise ValueError(f"chat needs a model and a base_url, as in {_EXAMPLE}")
        _check_address(base_url)
        super().__init__(self._complete, memory)
        self.name, self._address = str(model), base_url
        self._body: dict[str, Any] = {"model": self.name}
        if temperature is not None:
            self._body["temperature"] = check_real("temperature", temperature, 0, 100)
        if max_tokens is not None:
            self._body["max_tokens"] = check_int("max_tokens", max_tokens, 1)
        self._timeout = check_real("timeout", timeout, 0.001, 86_400)
        self._retries = check_int("retries", retries, 0, 100)
        self._key_variable = key_variable
        self._connect()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_client": None}  # it holds the key

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._connect()

    def _connect(self) -> None:
        openai = require("openai", "chat")
        key = os.environ.get(self._key_variable or _KEY_VARIABLE, "").strip()
        if self._key_variable and not key:
            raise ValueError("the environment variable that key_variable names is not set")
        if not (key.isascii() and key.isprintable()):
            raise ValueError("the key in the environment has characters that cannot be sent")
        self._client = openai.OpenAI(
            base_url=self._address,
            api_key=key or "none",
            timeout=self._timeout,
            max_retries=self._retries,
            # A redirect would send the game to an address that the user did not name.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def _complete(self, messages: Messages) -> Completion:
        answer = self._call(messages)
        if answer.prompt_tokens and self._was_cut(messages, answer.prompt_tokens):
            raise self._failure(
                f"it read only {answer.prompt_tokens:,} tokens of a longer prompt, which would "
                "look like a bad memory. Give the model a longer context: for Ollama, set "
                "OLLAMA_CONTEXT_LENGTH"
            )
        return answer

    def _was_cut(self, messages: Messages, tokens: int) -> bool:
        """A server that cuts a prompt silently counts the size of its context, a power of two."""
        if tokens < 250 or abs(tokens - 2 ** round(math.log2(tokens))) > 2:
            return False
        if tokens < 2000:  # many whole prompts are this short, but none has 5 characters a token
            return 5 * tokens < sum(len(message["content"]) for message in messages)
        longer = [*messages[:-1], messages[-1] | {"content": messages[-1]["content"] + " ." * 50}]
        return (self._call(longer, max_tokens=1).prompt_tokens or math.inf) < tokens + 10

    def _call(self, messages: Messages, **overrides: int) -> Completion:
        import openai

        body = self._body | overrides | {"messages": messages}
        response, cause = None, ""
        try:
            sent = self._client.chat.completions.with_raw_response.create(**body).text
            response = _Response.model_validate_json(sent)
        except ValidationError:
            cause = f"its answer is no chat completion: {sent}"
        except openai.OpenAIError as error:
            cause = f"{error} {error.__cause__ or ''}"
        if response is None:  # raised here, so that no error with the key is attached to it
            raise self._failure(cause)
        choice, usage = response.choices[0], response.usage or _Usage()
        if choice.finish_reason in ("error", "abort"):
            raise self._failure(f"it ended a reply with {choice.finish_reason!r}")
        message = choice.message
        return Completion(
            self._without_key(message.content or ""),
            self._without_key(message.reasoning or message.reasoning_content or ""),
            choice.finish_reason == "length",
            usage.prompt_tokens,
            usage.completion_tokens,
        )

    def _failure(self, cause: str) -> ServerError:
        cause = " ".join(self._without_key(cause).split())
        return ServerError(f"the server at {self._address} failed: {cause:.500}")

    def _without_key(self, text: str) -> str:
        key = self._client.api_key
        return text.replace(key, "[key]") if len(key) >= _SHORTEST_SECRET else text


def _check_address(base_url: object) -> None:
    """The address is not quoted, in case it holds a key."""
    parts = urlsplit(base_url if isinstance(base_url, str) else "")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"base_url must begin with http:// or https://, as in {_EXAMPLE}")
    if "@" in parts.netloc or parts.query:
        raise ValueError(
            "base_url is stored and printed, so it may hold no password or query. "
            f"Put the key in the environment variable {_KEY_VARIABLE}"
        )
