"""What the API's objects have in common, and how a type checker tells blocking ones from asyncio's.

Each class is generic in its `Mode`, which exists for type checkers alone. The methods made by `operation` and
`sends` have one signature for `Blocking`, which is the default, and another for `Asyncio`.
"""

import functools
from collections.abc import Awaitable, Callable, Coroutine
from typing import Concatenate, Generic, ParamSpec, Protocol, Self, cast, overload

from typing_extensions import TypeVar

from wavepool._api.context import Context
from wavepool._wire.waiting import Steps


class Blocking:
    """The mode of what comes from `wavepool.connect`."""


class Asyncio:
    """The mode of what comes from `wavepool.aio.connect`."""


Mode = TypeVar("Mode", default=Blocking)
_Self = TypeVar("_Self")
_Result = TypeVar("_Result", covariant=True)
_P = ParamSpec("_P")


class Handle(Generic[Mode]):
    """An object of a session. `context` is for the rest of wavepool, and no part of the API."""

    __slots__ = ()
    context: Context


class Operation(Protocol[_P, _Result]):
    @overload
    def __get__(self, handle: None, owner: type, /) -> Self: ...
    @overload
    def __get__(self, handle: Handle[Blocking], owner: type, /) -> Callable[_P, _Result]: ...
    @overload
    def __get__(self, handle: Handle[Asyncio], owner: type, /) -> Callable[_P, Coroutine[object, None, _Result]]: ...


class Send(Protocol[_P]):
    @overload
    def __get__(self, handle: None, owner: type, /) -> Self: ...
    @overload
    def __get__(self, handle: Handle[Blocking], owner: type, /) -> Callable[_P, None]: ...
    @overload
    def __get__(self, handle: Handle[Asyncio], owner: type, /) -> Callable[_P, Awaitable[None]]: ...


def operation(steps: Callable[Concatenate[_Self, _P], Steps[_Result]]) -> Operation[_P, _Result]:
    """Makes a method of a generator. It blocks or is a coroutine, as the object's session was opened."""

    @functools.wraps(steps)
    def method(self: Handle, /, *args: _P.args, **kwargs: _P.kwargs) -> object:
        return self.context.driver.call(steps(cast(_Self, self), *args, **kwargs))

    return cast(Operation[_P, _Result], method)


def sends(action: Callable[Concatenate[_Self, _P], None]) -> Send[_P]:
    """Marks a method that acts at once. With asyncio, it may be awaited or not."""

    @functools.wraps(action)
    def method(self: Handle, /, *args: _P.args, **kwargs: _P.kwargs) -> object:
        action(cast(_Self, self), *args, **kwargs)
        return self.context.driver.nothing()

    return cast(Send[_P], method)
