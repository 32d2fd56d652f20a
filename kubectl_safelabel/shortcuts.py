"""Importing libraries without the parts that we never use, which take longer to load than a small run takes.

The `__init__` files of the `kubernetes` package import every API model, and other libraries import large
modules of the standard library, or compile large patterns, for the sake of one rarely used function.
"""

import contextlib
import functools
import importlib.util
import re
import sys
import typing
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any


def import_skipping_init(module: str, packages: Sequence[str]) -> None:
    """Import a module without running the `__init__` files of these packages, which only gather names.

    If the module cannot do without them, leave nothing imported, so that a plain `import` starts afresh.
    """
    root = module.partition(".")[0]
    if root in sys.modules:
        return
    try:
        for name in packages:
            if spec := importlib.util.find_spec(name):
                sys.modules[name] = importlib.util.module_from_spec(spec)
        __import__(module)  # Unlike importlib, this shows in `python -X importtime`.
    except (ImportError, AttributeError):
        for name in [name for name in sys.modules if name.partition(".")[0] == root]:
            del sys.modules[name]


@contextlib.contextmanager
def postponing(*names: str) -> Iterator[None]:
    """Within the block, let an import of these modules load nothing until the module is used.

    A name such as "html.escape" is for `from html import escape`, and waits until that function is called.
    """
    stand_ins = [_StandIn(*name.rsplit(".", 1)) for name in names]
    for stand_in in stand_ins:
        sys.modules.setdefault(stand_in.__name__, stand_in)
    try:
        yield
    finally:
        for stand_in in stand_ins:
            stand_in.withdraw()


@contextlib.contextmanager
def postponing_patterns(*modules: str) -> Iterator[None]:
    """Within the block, let these modules compile each regular expression only when they first use it."""
    compile_now = re.compile

    def compile_later(*arguments: Any, **options: Any) -> Any:
        compiled = functools.partial(compile_now, *arguments, **options)
        return _LatePattern(compiled) if sys._getframe(1).f_globals["__name__"] in modules else compiled()

    re.compile = compile_later
    try:
        yield
    finally:
        re.compile = compile_now


class _LatePattern:
    def __init__(self, compiled: Callable[[], object]) -> None:
        self._compiled = functools.cache(compiled)

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self._compiled(), attribute)


class _StandIn(ModuleType):
    """A module that imports the real one of its name when it is first used."""

    def __init__(self, name: str, function: str | None = None) -> None:
        super().__init__(name)
        if name == "typing_extensions":  # A recent Python has most of that already.
            vars(self).update({word: getattr(typing, word) for word in typing.__all__}, __path__=[])
        if function:
            self.__path__ = []  # `from ... import` looks for this.
            setattr(self, function, lambda *args, **kwargs: self.__getattr__(function)(*args, **kwargs))

    def __getattr__(self, attribute: str) -> Any:
        self.withdraw()
        return getattr(importlib.import_module(self.__name__), attribute)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
