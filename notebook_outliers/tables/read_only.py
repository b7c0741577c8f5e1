"""A list that cannot be changed."""

from typing import Any, NoReturn


class ReadOnlyList(list[str]):
    """Names that select columns from a DataFrame, as a list does and a tuple does not."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("This list cannot be changed. Make a copy with list(...).")

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)
