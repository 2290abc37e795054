"""What a program that was written against an older contract would miss in a newer one."""

from math import inf

_DESCRIPTIVE = {"description", "title", "example", "examples", "deprecated", "x-spec-enum-id"}
_STRUCTURAL = {"type", "enum", "properties", "required", "items", "additionalProperties"}
_FLOORS = {"minimum": -inf, "minLength": 0, "minItems": 0, "minProperties": 0}
_CEILINGS = {"maximum", "maxLength", "maxItems", "maxProperties"}
_TYPES = ("array", "boolean", "integer", "number", "object", "string")


def in_openapi(old, new):
    old, new = _inlined(old, old), _inlined(new, new)
    schemes = [each["components"]["securitySchemes"] for each in (old, new)]
    for name, before in schemes[0].items():
        if schemes[1].get(name) != before:
            yield f"security scheme {name}: changed"
    yield from _each(_operations(old), _operations(new), "route", _operation)


def in_tools(old, new):
    inputs = [
        {x["name"]: _inlined(x["inputSchema"], x["inputSchema"]) for x in y} for y in (old, new)
    ]
    yield from _each(*inputs, "tool", _request)


def _inlined(node, document):
    """With each $ref replaced by what it names, since a schema's name is no promise."""
    if isinstance(node, list):
        return [_inlined(each, document) for each in node]
    if not isinstance(node, dict):
        return node
    if "$ref" not in node:
        return {name: _inlined(value, document) for name, value in node.items()}
    target = document
    for step in node["$ref"].split("/")[1:]:
        target = target[step]
    return _inlined(target, document)


def _each(old, new, where, compare):
    for name, before in old.items():
        if name in new:
            yield from compare(before, new[name], f"{where} {name}")
        else:
            yield f"{where} {name}: removed"


def _operations(document):
    paths = document["paths"]
    return {f"{verb.upper()} {path}": x for path in paths for verb, x in paths[path].items()}


def _operation(old, new, where):
    if new["operationId"] != old["operationId"]:
        yield f"{where}: operationId changed"
    # No requirement at all means the same as an empty one.
    ways_in = [each.get("security") or [{}] for each in (old, new)]
    if {} not in ways_in[1] and any(way not in ways_in[1] for way in ways_in[0]):
        yield f"{where}: needs other credentials"
    yield from _request(_parameters(old), _parameters(new), f"{where} parameters")
    before, after = (each.get("requestBody", {}) for each in (old, new))
    if after.get("required") and not before.get("required"):
        yield f"{where} body: made required"
    yield from _each(_media(before), _media(after), f"{where} body", _request)
    yield from _each(old["responses"], new["responses"], f"{where} status", _response)


def _parameters(operation):
    """As the fields of one object."""
    named = {f"{x['in']}:{x['name']}": x for x in operation.get("parameters", [])}
    return {
        "type": "object",
        "properties": {name: each["schema"] for name, each in named.items()},
        "required": [name for name, each in named.items() if each.get("required")],
    }


def _media(message):
    return {name: each["schema"] for name, each in message.get("content", {}).items()}


def _response(old, new, where):
    yield from _each(old.get("headers", {}), new.get("headers", {}), where, lambda *_: ())
    yield from _each(_media(old), _media(new), where, _reply)


def _forms(schema):
    """The alternatives that a schema allows, each with a single type."""
    if isinstance(schema, bool):
        return _forms({}) if schema else []
    rest = dict(schema)
    null = [{"type": "null"}] if rest.pop("nullable", False) else []
    if options := rest.pop("anyOf", None) or rest.pop("oneOf", None):
        return [form for option in options for form in _forms(rest | option)] + null
    types = rest.get("type", _TYPES)
    return [rest | {"type": x} for x in ([types] if isinstance(types, str) else types)] + null


def _fits(narrow, wide):
    return narrow["type"] == wide["type"] or (narrow["type"], wide["type"]) == ("integer", "number")


def _closest(comparisons, otherwise):
    return min(map(list, comparisons), key=len, default=[otherwise])


def _request(old, new, where):
    """Whatever could be sent must still be accepted, and mean the same."""
    if old == new:
        return
    for before in _forms(old):
        tried = (_request_form(before, x, where) for x in _forms(new) if _fits(before, x))
        yield from _closest(tried, f"{where}: no longer takes {before['type']}")


def _request_form(old, new, where):
    for name in new.keys() - _DESCRIPTIVE - _STRUCTURAL - {"default"}:
        if _is_stricter(name, old, new):
            yield f"{where}: {name} narrowed"
    if "default" in old and new.get("default") != old["default"]:
        yield f"{where}: default changed"
    if "enum" in new and "enum" not in old:
        yield f"{where}: enum narrowed"
    for name in sorted(set(new.get("required", ())) - set(old.get("required", ()))):
        yield f"{where} {name}: made required"
    yield from _contents(old, new, where, _request)


def _is_stricter(keyword, old, new):
    if keyword in _FLOORS:
        return new[keyword] > old.get(keyword, _FLOORS[keyword])
    if keyword in _CEILINGS:
        return new[keyword] < old.get(keyword, inf)
    # A pattern, a format or a keyword that is unknown here: any change may refuse something.
    return new[keyword] not in (old.get(keyword), "double")


def _reply(old, new, where):
    """Whatever could be read must still be there, and be of a type that the reader expects."""
    if old in (new, True) or not old.keys() - _DESCRIPTIVE - {"nullable"}:
        return
    befores, afters = _forms(old), _forms(new)
    for after in afters:
        if not any(_fits(after, before) for before in befores):
            yield f"{where}: may now be {after['type']}"
    for before in befores:
        if before["type"] != "null":
            tried = (_reply_form(before, x, where) for x in afters if _fits(x, before))
            yield from _closest(tried, f"{where}: is no longer {before['type']}")


def _reply_form(old, new, where):
    optional = new.get("properties", {}).keys() - set(new.get("required", ()))
    for name in sorted(optional & set(old.get("required", ()))):
        yield f"{where} {name}: made optional"
    yield from _contents(old, new, where, _reply)


def _contents(old, new, where, compare):
    for value in old.get("enum", ()):
        if value not in new.get("enum", [value]):
            yield f"{where} {value}: removed"
    yield from _each(old.get("properties", {}), new.get("properties", {}), where, compare)
    for part in ("items", "additionalProperties"):
        yield from compare(old.get(part, {}), new.get(part, {}), f"{where} {part}")
