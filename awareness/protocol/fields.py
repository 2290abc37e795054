"""Inputs, declared once for validation, for OpenAPI and for MCP, and parsed into typed values.

    class PageInput(Input):
        limit = Count(1, 500, default=100)
        topic = Text()

    given = PageInput.parse(body)  # given.limit is an int, and given.topic a str

A field that was not sent reads as its default, or else as the empty value of its type. The fields
take what clients and models really send, and refuse the rest clearly.
"""

import contextlib
import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from types import NoneType
from typing import Any, ClassVar, Generic, Self, TypeVar, cast, overload

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ErrorDetail, ValidationError
from rest_framework.fields import SkipField, empty

from awareness.core import limits, redaction
from awareness.core.cleaning import dump_json, parse_json
from awareness.core.errors import Invalid, TooLarge

_STRINGS_OR_STRING = {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "string"}]}
OBJECT_OR_STRING = {"anyOf": [{"type": "object"}, {"type": "string"}]}

_MOST_NOTICES = 5

Value = TypeVar("Value")


class Field(serializers.Field, Generic[Value]):
    """Declared on an `Input`, it validates. Read from a parsed one, it is a `Value`."""

    # Makes the value of a field that was not sent and has no default.
    absent: Callable[[], Any] = NoneType

    def __set_name__(self, owner: type["Input"], name: str) -> None:
        self.field_name = name

    @overload
    def __get__(self, parsed: None, owner: type["Input"]) -> Self: ...
    @overload
    def __get__(self, parsed: "Input", owner: type["Input"]) -> Value: ...
    def __get__(self, parsed: "Input | None", owner: type["Input"]) -> Any:
        # Python looks in the instance first, so this is asked only for what was not sent.
        if parsed is None:
            return self
        return self.absent() if self.default is empty else self.default

    def or_none(self) -> "Field[Value | None]":
        """Optional, and None when it is not sent: for where "", 0 or false is a change."""
        self.required, self.absent = False, NoneType
        return cast("Field[Value | None]", self)

    def remark_on(self, data: Any) -> str:
        return ""


class Lenient(Field[Any]):
    """Mixed into a field whose bad value is left out with a notice, and loses no item."""

    def run_validation(self, data: Any = empty) -> Any:
        try:
            return super().run_validation(data)
        except (ValidationError, Invalid):
            raise SkipField from None

    def remark_on(self, data: Any) -> str:
        try:
            super().run_validation(data)
        except ValidationError as error:
            return f"{cast('list[ErrorDetail]', error.detail)[0]} It was left out."
        except Invalid:
            return "is not valid JSON. It was left out."
        return ""


class Input:
    """Null and empty values count as absent, and unknown fields are ignored."""

    fields: ClassVar[dict[str, Field]] = {}
    # The other names under which a field may arrive.
    aliases: ClassVar[Mapping[str, Sequence[str]]] = {}
    # As it arrived, for the few inputs whose own methods look at unknown keys or at nulls.
    _raw: Mapping[str, Any]

    def __init_subclass__(cls) -> None:
        inherited = [name for base in cls.__bases__ for name in getattr(base, "fields", ())]
        own = [name for name, each in vars(cls).items() if isinstance(each, Field)]
        cls.fields = {name: getattr(cls, name) for name in (*inherited, *own)}

    @classmethod
    def parse(cls, data: object, *, within: str = "") -> Self:
        """Refuses with the first field that is wrong, whose name follows `within`."""
        if not isinstance(data, Mapping):
            raise Invalid(f"{within}body: must be a JSON object.")
        sent = cls.by_own_names(data)
        parsed = cls()
        parsed._raw = data
        for name, field in cls.fields.items():
            if name in sent or field.required:
                try:
                    setattr(parsed, name, field.run_validation(sent.get(name, empty)))
                except SkipField:
                    continue
                except ValidationError as error:
                    problem = cast("list[ErrorDetail]", error.detail)[0]
                    refusal = TooLarge if problem.code == "too_large" else Invalid
                    raise refusal(f"{within}{name}: {problem}") from None
        return parsed

    @classmethod
    def notices_on(cls, data: Mapping[str, Any], within: str = "") -> list[str]:
        """A sentence for each value that was not refused, and yet was not taken as it is."""
        sent = cls.by_own_names(data)
        remarks = ((x, field.remark_on(sent[x])) for x, field in cls.fields.items() if x in sent)
        return [f"{within}{name}: {remark}" for name, remark in remarks if remark]

    @property
    def notices(self) -> list[str]:
        return self.notices_on(self._raw)

    @classmethod
    def by_own_names(cls, data: Mapping[str, Any]) -> dict[str, Any]:
        sent = without_empty(data)
        for name, others in cls.aliases.items():
            if found := [sent[each] for each in (name, *others) if each in sent]:
                sent[name] = found[0]
        return sent

    def sent(self, name: str) -> bool:
        """Whether the field arrived with a value, under any of its names."""
        return self.fields[name].field_name in vars(self)


def without_empty(data: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in data.items() if value not in (None, "")}


def as_notice(sentences: Sequence[str]) -> str:
    """A long list of items may have the same fault in each."""
    said = [*filter(None, sentences)]
    more = [f"And {len(said) - _MOST_NOTICES} more."] if len(said) > _MOST_NOTICES else []
    return " ".join([*said[:_MOST_NOTICES], *more])


def too_large(message: str) -> ValidationError:
    return ValidationError(message, code="too_large")


class Text(Field[str], serializers.CharField):
    absent = str
    default_error_messages = {
        "invalid": "must be a string.",
        "required": "required.",
        "blank": "must not be blank.",
        "max_length": "longer than {max_length} characters. Shorten it.",
    }

    def __init__(self, **options: Any) -> None:
        options.setdefault("max_length", limits.LABEL_CHARS)
        options.setdefault("required", False)
        super().__init__(allow_blank=not options["required"], **options)
        # The body was cleaned on entry, and DRF's checks for that go character by character.
        self.validators = [each for each in self.validators if hasattr(each, "limit_value")]


class Identifier(Text):
    """A key or an id. A secret in it is replaced alike for writes and reads, so that they meet."""

    def to_internal_value(self, data: Any) -> str:
        if isinstance(data, redaction.Replaced):
            return data
        return redaction.identifier(super().to_internal_value(data))


class Count(Field[int], serializers.IntegerField):
    """Clamped, not refused: models choose these numbers freely."""

    absent = int
    default_error_messages = {"invalid": "must be a whole number."}

    def __init__(self, low: int, high: int, **options: Any) -> None:
        self.low, self.high = low, high
        super().__init__(**options)

    def to_internal_value(self, data: Any) -> int:
        return min(max(super().to_internal_value(data), self.low), self.high)


class Offset(Count):
    def __init__(self) -> None:
        super().__init__(0, 2**31, default=0)


class Budget(Count):
    LEAST = 50
    MOST = 1_000_000

    def __init__(self, **options: Any) -> None:
        super().__init__(0, self.MOST, help_text="The most tokens that the reply takes.", **options)

    def to_internal_value(self, data: Any) -> int:
        if (tokens := super().to_internal_value(data)) < self.LEAST:
            raise ValidationError(f"too small for any reply. Allow {self.LEAST} tokens or more.")
        return tokens


class Number(Field[int | None], serializers.IntegerField):
    default_error_messages = {"invalid": "must be a whole number."}

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)


class Score(Field[float | None], serializers.FloatField):
    """From 0 to 1. Models sometimes write a word, which counts as no score."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)

    def to_internal_value(self, data: Any) -> float:
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            if math.isfinite(score := float(data)):
                return min(max(score, 0.0), 1.0)
        raise SkipField


class Choice(Field[str], serializers.ChoiceField):
    absent = str
    otherwise: str | None = None

    def __init__(
        self, choices: Sequence[str], aliases: Mapping[str, str] | None = None, **options: Any
    ) -> None:
        self.aliases = aliases or {}
        super().__init__(choices, **options)

    def meaning(self, data: Any) -> str:
        word = re.sub(r"[\s-]+", "_", str(data).strip().lower())
        return choice if (choice := self.aliases.get(word, word)) in self.choices else ""

    def to_internal_value(self, data: Any) -> str:
        if choice := self.meaning(data):
            return choice
        if self.otherwise is None:
            raise ValidationError(f"must be one of {', '.join(self.choices)}.")
        return self.otherwise


class Label(Choice):
    """A choice that a model makes, where an unknown word is no reason to lose the item.

    Whoever parses one puts its input's `notices` in the reply.
    """

    def __init__(self, choices: Sequence[str], *, otherwise: str, **options: Any) -> None:
        self.otherwise = otherwise
        super().__init__(choices, required=False, **options)

    def remark_on(self, data: Any) -> str:
        known = ", ".join(self.choices)
        return "" if self.meaning(data) else f"not one of {known}, so it is {self.otherwise}."


class Flag(Field[bool], serializers.BooleanField):
    absent = bool
    default_error_messages = {"invalid": "must be true or false."}


@extend_schema_field({"type": "string", "description": "ISO 8601; UTC unless it names a zone."})
class Time(Field[datetime | None]):
    """ISO 8601, or Unix time in seconds or milliseconds."""

    def __init__(self, *, keeps_zone: bool = False, **options: Any) -> None:
        self.keeps_zone = keeps_zone
        super().__init__(required=False, **options)

    def to_internal_value(self, data: Any) -> datetime:
        text = str(data).strip()
        try:
            if len(text) > 8 and text.replace(".", "", 1).isdigit():
                number = float(text)
                moment = datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)
            else:
                moment = datetime.fromisoformat(text.upper())
            in_utc = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
            if in_utc.year in limits.YEARS:
                return moment if self.keeps_zone and moment.tzinfo else in_utc
        except (ValueError, OverflowError, OSError):
            pass
        raise ValidationError("must be an ISO 8601 time, such as 2026-03-01T09:30:00Z.")


class Json(Field[Value]):
    """An object or a list, which may arrive inside a string."""

    def __init__(self, most_bytes: int | None = None, **options: Any) -> None:
        self.most_bytes = most_bytes
        super().__init__(required=False, **options)

    def within_limit(self, value: Any) -> Any:
        if self.most_bytes and len(dump_json(value).encode()) > self.most_bytes:
            raise too_large(f"larger than {self.most_bytes // 1024} KiB. Send less.")
        return value

    def unwrap(self, data: Any) -> Any:
        if isinstance(data, str) and data.lstrip().startswith(("{", "[")):
            return parse_json(data, str(self.field_name))
        return data


@extend_schema_field(_STRINGS_OR_STRING)
class Strings(Json[list[str]]):
    absent = list
    longest = limits.LABEL_CHARS

    def __init__(self, most: int, **options: Any) -> None:
        self.most = most
        super().__init__(**options)

    def to_internal_value(self, data: Any) -> list[str]:
        items = self.unwrap(data)
        items = items.split(",") if isinstance(items, str) else items
        if not isinstance(items, list) or any(isinstance(item, dict | list) for item in items):
            raise ValidationError("must be a list of strings.")
        if len(items) > self.most:
            raise ValidationError(f"more than {self.most} items. Send fewer.")
        strings = [str(item).strip() for item in items if item is not None]
        if any(len(each) > self.longest for each in strings):
            raise ValidationError(f"an item is longer than {self.longest} characters.")
        return list(dict.fromkeys(filter(None, strings)))


@extend_schema_field(OBJECT_OR_STRING)
class Object(Json[dict[str, Any]]):
    absent = dict

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        if not isinstance(value := self.unwrap(data), dict):
            raise ValidationError("must be a JSON object.")
        return dict(self.within_limit(value))


@extend_schema_field(
    {
        "anyOf": [
            {"type": "array", "items": {"anyOf": [{"type": "object"}, {"type": "string"}]}},
            {"type": "string"},
        ]
    }
)
class Events(Json[list[object]]):
    absent = list

    def to_internal_value(self, data: Any) -> list[object]:
        if not isinstance(items := self.unwrap(data), list):
            raise ValidationError("must be a list of strings or of objects with `content`.")
        return items


@extend_schema_field(
    {"anyOf": [{"type": "string"}, {"type": "object"}, {"type": "array", "items": {}}]}
)
class Anything(Json[object]):
    def to_internal_value(self, data: Any) -> Any:
        return self.within_limit(data)
