from collections.abc import Sequence
from operator import not_
from typing import Annotated, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

_Held = TypeVar("_Held")

AbsentIfEmpty = Annotated[_Held, Field(exclude_if=not_)]
"""The JSON has this key only where it holds something."""


class Result(BaseModel):
    """A `Result` is printed or served as JSON. Its fields are its keys, and later versions may add more."""

    model_config = ConfigDict(
        defer_build=True,
        serialize_by_alias=True,
        validate_by_name=True,
        json_schema_serialization_defaults_required=True,
    )

    def alike(self, **changes: object) -> Self:
        """As `model_copy`, in a third of the memory, for results that come by the 100,000."""
        copy = self.model_copy(update=changes)
        object.__setattr__(copy, "__pydantic_fields_set__", self.model_fields_set)
        return copy


def serialised(results: Result | Sequence[Result]) -> object:
    """Gives what `json.dumps` takes."""
    return results.model_dump(mode="json") if isinstance(results, Result) else [*map(serialised, results)]
