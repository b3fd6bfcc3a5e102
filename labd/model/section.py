from pydantic import BaseModel, ConfigDict, model_validator


class Section(BaseModel):
    """A `Section` is a mapping in a lab or experiment file. It is frozen, and refuses unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _leave_out_empty_keys(cls, typed: object) -> object:
        """A key with nothing under it, as when its lines are commented out, counts as absent."""
        if not isinstance(typed, dict):
            return typed
        return {key: value for key, value in typed.items() if value is not None or key not in cls.model_fields}
