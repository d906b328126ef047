"""A model as its class's name, its arguments and its declared fields; and back."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from beltrami.formats.limits import Refusal
from beltrami.runtime.storable import Part, State, restored_state, saved_fields, stored_state


@dataclass(frozen=True)
class Record:
    """``arguments`` are the constructor's. ``notes`` are attributes that a user set."""

    name: str
    arguments: dict[str, Any]
    state: State
    notes: dict[str, Any]


def model_class(name: str) -> type | None:
    """The class of this name, if a model file may hold one: these are the only ones built."""
    package = import_module("beltrami")
    if name == "TableModel":
        package = import_module("beltrami.persistence.table_model")
    elif name not in package.__all__:
        return None
    found = getattr(package, name)
    return found if isinstance(found, type) and saved_fields(found) else None


def is_model(value: Any) -> bool:
    return model_class(type(value).__name__) is type(value)


def record_of(model: Any) -> Record:
    name = type(model).__name__
    if not hasattr(model, "get_params"):
        return Record(name, {}, Part(type(model)).store(model), {})
    values, fields = model._to_save(), saved_fields(type(model))
    arguments = {key: values.pop(key) for key in model.get_params(deep=False)}
    notes = {key: value for key, value in values.items() if key not in fields}
    return Record(name, arguments, stored_state(fields, values), notes)


def model_of(record: Record) -> Any:
    """The model, checked. An argument that the file does not know takes its default."""
    cls = model_class(record.name)
    if cls is None:
        raise Refusal(
            f"The model file holds a {record.name!r}, which is not a class of this Beltrami."
        )
    if not hasattr(cls, "get_params"):
        return Part(cls).restore(record.state, record.name, {})
    model, fields = cls(**record.arguments), saved_fields(cls)
    if record.state:
        vars(model).update(restored_state(fields, record.state, record.name, {}))
    for name, value in record.notes.items():
        if name in fields or hasattr(model, name):
            raise ValueError(f"{record.name}.{name} is given twice")
        setattr(model, name, value)
    return model
