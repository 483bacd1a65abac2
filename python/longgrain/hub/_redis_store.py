"""Redis as a rendezvous."""

from typing import Any
from urllib.parse import unquote, urlsplit

from longgrain.hub._store import CALL_SECONDS

# Reading a key renews it too, so keys last while any member has a use for them.
KEY_SECONDS = 24 * 3600


class RedisStore:
    """Its errors are ValueError if trying again cannot help. None holds the password."""

    def __init__(self, url: str) -> None:
        self._redis = require_redis()
        self._password = urlsplit(url).password or ""
        try:
            self._client = self._redis.Redis.from_url(
                url, socket_timeout=CALL_SECONDS, socket_connect_timeout=CALL_SECONDS
            )
        except (TypeError, ValueError) as error:
            raise ValueError(self._censored(error)) from None

    def get(self, key: str) -> bytes | None:
        return self._read(key, self._client.pipeline())

    def set(self, key: str, value: bytes) -> None:
        self._execute(self._client.pipeline().set(_own(key), value, ex=KEY_SECONDS))

    def claim(self, key: str, value: bytes) -> bytes:
        claiming = self._client.pipeline().set(_own(key), value, ex=KEY_SECONDS, nx=True)
        return self._read(key, claiming) or b""

    def _read(self, key: str, transaction: Any) -> bytes | None:
        transaction.expire(_own(key), KEY_SECONDS).get(_own(key))
        value: bytes | None = self._execute(transaction)[-1]
        return value

    def _execute(self, transaction: Any) -> Any:
        errors = self._redis.exceptions
        try:
            return transaction.execute()
        except (errors.AuthenticationError, errors.NoPermissionError, TypeError) as error:
            raise ValueError(self._censored(error)) from None
        except errors.RedisError as error:
            raise ConnectionError(self._censored(error)) from None

    def _censored(self, error: Exception) -> str:
        message = str(error)
        for form in filter(None, (self._password, unquote(self._password))):
            message = message.replace(form, "***")
        return message


def require_redis() -> Any:
    try:
        import redis
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "a rendezvous at redis:// needs redis-py: install longgrain with its `redis` extra",
            name=error.name,
        ) from error
    return redis


def _own(key: str) -> str:
    return f"longgrain-hub:{key}"
