"""Arguments that only tune a peer's internals. They are taken, so that a pasted line runs."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

Init = TypeVar("Init", bound=Callable[..., None])


def ignoring(*names: str) -> Callable[[Init], Init]:
    """Give an estimator's ``__init__`` these keywords too, which it stores and never reads.

    They join its signature, so ``get_params``, ``set_params`` and ``clone`` know them.
    """

    def extend(init: Any) -> Any:
        @functools.wraps(init)
        def extended(self: Any, *args: Any, **keywords: Any) -> None:
            for name in names:
                setattr(self, name, keywords.pop(name, None))
            init(self, *args, **keywords)

        own, keyword = inspect.signature(init), inspect.Parameter.KEYWORD_ONLY
        added = [inspect.Parameter(name, keyword, default=None) for name in names]
        vars(extended)["__signature__"] = own.replace(parameters=[*own.parameters.values(), *added])
        return extended

    return extend
