"""Reads and checks a config file. No message shows a variable's value."""

import difflib
import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from feedmill.errors import BadInput
from feedmill.rules import keys
from feedmill.rules.config import UNSET, Config, Rule, Use
from feedmill.rules.lookup import Rules
from feedmill.rules.secrets import Secret, remember, safe_message, secrets_in, secrets_in_url
from feedmill.rules.values import Destination
from feedmill.settings import MAX_CONFIG_BYTES
from feedmill.text.to_utf8 import to_utf8
from feedmill.urls import address_of, ascii_host

VARIABLE = re.compile(r"\$\{([^{}]*)\}")
_TABLES = {"": keys.TOP_LEVEL, "rule": keys.RULE, "deliver": keys.DELIVER}
_TARGETS = ("host", "feed", "folder")
# Their values are stored or shown in any case.
_NOT_SECRET = (*_TARGETS, "db_path")
_SENT = ("headers", "to", "secret")
_SHOWN_CHARS = 120


def read_config(
    data: bytes,
    name: str,
    variables: Mapping[str, str],
    uses: Collection[Use] = tuple(Use),
    warn: Callable[[str], None] = lambda _: None,
) -> Config:
    """Parses TOML, or the old tool's JSON. A variable may be unset if none of `uses` needs it."""
    if len(data) > MAX_CONFIG_BYTES:
        raise _invalid(f"{name} is over the limit of {MAX_CONFIG_BYTES:,} bytes for a config")
    text = config_text(data)
    if name.lower().endswith(".json") or text.lstrip().startswith("{"):
        return _read_json(text, name, warn)
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "; its curly quotes must be straight ones" if re.search(r"=\s*[\[{]?\s*[“”‘’]", text) else ""
        hint = hint or ("; its no-break spaces must be plain ones" if "\xa0" in text else "")
        raise _invalid(f"{name} is not valid TOML: {error}{hint}") from None
    return _Toml(name, text.split("\n"), variables, uses).config(document)


def config_text(data: bytes) -> str:
    return re.sub("\r\n?", "\n", to_utf8(data, None).decode(errors="replace"))


def _read_json(text: str, name: str, warn: Callable[[str], None]) -> Config:
    """Reads the old tool's JSON config. Other tools share the file, so an unknown key is only a warning."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise _invalid(f"{name} is not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise _invalid(f'{name} must hold one JSON object, such as {{"limit": 50}}')
    settings = {}
    for written, value in document.items():
        if (key := plain_key(written)) not in keys.TOP_LEVEL:
            warn(f"{name}: ignoring the unknown key {written!r}")
        elif value not in (None, ""):
            try:
                settings[keys.FLAGS_OF_OTHER_NAMES.get(key, key)] = keys.TOP_LEVEL[key](value)
            except ValueError as expected:
                raise _invalid(f"{name}: {key} must be {expected}, got {_shown(value)}") from None
    return Config(settings)


@dataclass(frozen=True)
class _TableId:
    table: str = ""
    number: int = 0


@dataclass
class _Toml:
    name: str
    lines: list[str]
    variables: Mapping[str, str]
    uses: Collection[Use]
    filled_in: dict[str, str] = field(default_factory=dict)
    recipients: dict[str, set[tuple[object, ...]]] = field(default_factory=dict)

    def config(self, document: dict[str, Any]) -> Config:
        top = {key: value for key, value in document.items() if not (key and plain_key(key) in _TABLES) and value != ""}
        settings = dict(self._setting(*each) for each in self._values(_TableId(), top).items())
        self._note_recipients(top, [()])
        rules = tuple(self._rule(*each) for each in self._tables(document, "rule"))
        destinations: dict[str, Destination] = {}
        for table_id, table in self._tables(document, "deliver"):
            destination = self._destination(table_id, table)
            if destinations.setdefault(destination.name, destination) is not destination:
                raise self._error(table_id, "name", f"another [[deliver]] has the name {destination.name!r} too")
        return Config(settings, rules, tuple(destinations.values()), self.filled_in, self.recipients)

    def _setting(self, key: str, value: object) -> tuple[str, object]:
        flag = keys.FLAGS_OF_OTHER_NAMES.get(key, key)
        try:
            Rules(Config({flag: value})).check()
        except BadInput as error:  # What it got may be a variable's value.
            raise self._error(_TableId(), key, str(error).partition(", got ")[0]) from None
        return flag, value

    def _tables(self, document: dict[str, Any], kind: str) -> Iterator[tuple[_TableId, dict[str, Any]]]:
        found = [value for key, value in document.items() if plain_key(key) == kind]
        if found[1:]:  # TOML would not tell us their order.
            raise self._error(_TableId(), kind, f"write each [[{kind}]] in lower case")
        tables = found[0] if found and isinstance(found[0], list) else found
        for number, table in enumerate(tables, start=1):
            if not isinstance(table, dict):
                raise self._error(_TableId(), kind, f"{kind} must be a table that starts with the line [[{kind}]]")
            yield _TableId(kind, number), {plain_key(key): value for key, value in table.items()}

    def _rule(self, table_id: _TableId, table: dict[str, Any]) -> Rule:
        values = self._values(table_id, table)
        hosts, feeds, folders = (values.pop(key, ()) for key in _TARGETS)
        if "headers" in table and not (hosts or feeds):
            raise self._error(table_id, "headers", "headers need a host or a feed, or they would go to every site")
        targets = ", ".join(f"{key} = {_shown(table[key])}" for key in _TARGETS if key in table)
        written = self._filled([*keys.texts(table.get("host", "")), *keys.texts(table.get("feed", ""))])
        http_hosts = tuple(ascii_host(url) for url in written if address_of(url).lower().startswith("http://"))
        self._note_recipients(table, list(product(hosts or [""], feeds or [""], folders or [""], [http_hosts])))
        return Rule(
            f"rule {table_id.number} of {self.name} ({targets or 'for everything'})",
            hosts,
            feeds,
            folders,
            http_hosts,
            values,
            table_id.number,
            has_secrets="headers" in table or any(_variables_in(table[key]) for key in table if key not in _TARGETS),
        )

    def _destination(self, table_id: _TableId, table: dict[str, Any]) -> Destination:
        if VARIABLE.search(str(table.get("name"))):
            raise self._error(table_id, "name", "name is stored and shown, so it takes no variable")
        values = self._values(table_id, table)
        for key in ("name", "to"):
            if key not in table:
                raise self._error(table_id, "", f"it needs the key {key}")
        self._note_recipients(table, [(values["name"], values.get("to"))])
        return Destination(
            values["name"],
            values.get("to", ""),
            values.get("secret"),
            values.get("match") or None,
            values.get("feed", ()),
            values.get("folder", ()),
            values.get("types", ()),
        )

    def _values(self, table_id: _TableId, table: dict[str, Any]) -> dict[str, Any]:
        readers, values = _TABLES[table_id.table], {}
        for written, value in table.items():
            if (key := plain_key(written)) not in readers:
                raise self._error(table_id, key, f"unknown key {written!r}; {_advice(key, table_id.table)}")
            if unset := [name for name in _variables_in(value) if not self._value_of(name)]:
                if self._is_needed(key):
                    raise self._error(
                        table_id, key, f"{key} needs the environment variable {unset[0]}, which is not set"
                    )
                if key in _TARGETS:
                    values[key] = (UNSET,)
                continue
            filled = self._filled(value)
            remember(self._secrets(key, value))
            try:
                values[key] = readers[key](filled)
            except ValueError as error:
                expected = str(error) if filled == value else str(error).partition(" (")[0]
                got = "" if key in _SENT else f", got {_shown(value)}"
                raise self._error(table_id, key, f"{key} must be {expected}{got}") from None
        return values

    def _secrets(self, key: str, value: object) -> Iterator[Secret]:
        """Finds the secrets in a key's value, whether they come from a variable or are written in the file."""
        for name, written in value.items() if isinstance(value, dict) else [(key, value)]:
            variables = {each: self._value_of(each) for each in _variables_in(written)}
            if key in _NOT_SECRET or not (variables or key in _SENT):
                continue
            text, mask = str(self._filled(written)), f"${{{name}}}"
            found = list(secrets_in_url(text, mask) if key == "to" else secrets_in(name, text, mask))
            yield from found
            for variable, whole in variables.items():
                mask = f"${{{variable}}}"
                yield from (each._replace(mask=mask) for each in found if each.value in whole)
                if any(each.value in whole and not each.label for each in found):
                    yield Secret(whole, mask)

    def _note_recipients(self, table: dict[str, Any], recipients: list[tuple[object, ...]]) -> None:
        for key, value in table.items():
            for name in _variables_in(value):
                is_sent = plain_key(key) in (*_SENT, "user_agent")
                uses = {(plain_key(key), *(each if is_sent else ())) for each in recipients}
                self.recipients.setdefault(name, set()).update(uses)

    def _is_needed(self, key: str) -> bool:
        if key in ("to", "secret"):
            return Use.DELIVERIES in self.uses
        if key in ("db_path", "weight"):
            return Use.DATABASE in self.uses
        return Use.REQUESTS in self.uses or Use.DELIVERIES in self.uses

    def _value_of(self, name: str) -> str:
        return self.variables.get(name, "").strip()

    def _filled(self, value: Any) -> Any:
        def fill(found: re.Match[str]) -> str:
            if text := self._value_of(found[1]):
                self.filled_in[found[1]] = text
            return text

        if isinstance(value, list):
            return [self._filled(each) for each in value]
        if isinstance(value, dict):
            return {name: self._filled(each) for name, each in value.items()}
        return VARIABLE.sub(fill, value) if isinstance(value, str) else value

    def _error(self, table_id: _TableId, key: str, problem: str) -> BadInput:
        line = self._line_of(table_id, key)
        where = [self.name, f"line {line}" if line else "", table_id.table and f"{table_id.table} {table_id.number}"]
        return _invalid(f"{', '.join(filter(None, where))}: {problem}")

    def _line_of(self, table_id: _TableId, key: str) -> int | None:
        """Returns the key's line, else the first line of its table. tomllib keeps no line numbers."""
        starts = [plain_key(re.split(r"[=.\]#]", line)[0].replace(" ", "").strip("\"'")) for line in self.lines]
        headers = [number for number, start in enumerate(starts) if start == f"[[{table_id.table}"]
        first = headers[table_id.number - 1] if 0 < table_id.number <= len(headers) else 0
        found = (number for number in range(first, len(starts)) if key and starts[number].lstrip("[") == key)
        number = next(found, first if headers else None)
        return None if number is None else number + 1


def _variables_in(value: object) -> list[str]:
    return VARIABLE.findall(json.dumps(value, default=str))


def _advice(key: str, table: str) -> str:
    if table and key in keys.TOP_LEVEL:
        return "it belongs at the top of the file, above the first table"
    if key in keys.RULE:
        return "it belongs under a [[rule]] line"
    known = [*_TABLES[table], *(() if table else filter(None, _TABLES))]
    named = {flag: name for name, flag in keys.FLAGS_OF_OTHER_NAMES.items() if not table} | {"domain": "folder"}
    near = [named[key]] if named.get(key) in known else difflib.get_close_matches(key, known, 1)
    return f"did you mean {near[0]!r}?" if near else f"the keys are {', '.join(known)}"


def plain_key(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def _shown(value: object) -> str:
    return safe_message(json.dumps(value, ensure_ascii=False, default=str))[:_SHOWN_CHARS]


def _invalid(message: str) -> BadInput:
    return BadInput(message, "invalid_config")
