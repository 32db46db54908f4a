"""Redshift's SQL, as its Developer Guide describes it, translated for PostgreSQL."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

TOKEN = re.compile(
    r"""(?P<space>\s+|--[^\n]*|/\*.*?\*/)|(?P<string>'(?:[^'\\]|\\.|'')*')"""
    r"""|(?P<name>"(?:[^"]|"")+")|(?P<word>\w+)|(?P<sign>[-<>=!|:+*/%~]+|[^'"])""",
    re.DOTALL,
)
ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
SETTINGS = "DATESTYLE|TIMEZONE|EXTRA_FLOAT_DIGITS|SEARCH_PATH|STATEMENT_TIMEOUT|QUERY_GROUP"

# Patterns over a statement's outline.
UNSUPPORTED = {
    r"^(SAVEPOINT|RELEASE|ROLLBACK TO|PREPARE TRANSACTION)\b": "SQL command not supported",
    r"\b(RETURNING|ON CONFLICT|IS (NOT )?DISTINCT FROM|DISTINCT ON|CTID|ANY \()": "syntax error",
    r"\bE '": 'type "e" does not exist',
    r"^LOCK .* MODE$|^COPY .* (STDIN|STDOUT)\b": "syntax error",
    r"^ALTER TABLE .* , ADD\b": "only one column can be added at a time",
    rf"^SET (?!({SETTINGS})\b)": "unrecognized configuration parameter",
    r"^SET EXTRA_FLOAT_DIGITS \S+ 3": "3 is outside the valid range",
    r"^FETCH (FORWARD )?(ALL|(?!1000\b)\d{4,})": "fetch size exceeds the limit of a single node",
    r"^(CREATE|ALTER) .*(\b(JSONB?|BYTEA|UUID|INET|XML|SERIAL)\b|\[)": "unsupported column type",
    r"\b(STRING_AGG|ARRAY_AGG|GENERATE_SERIES|FORMAT|TO_REGCLASS) \(": "function not supported",
}


class RefusedError(Exception):
    def __init__(self, message: str, sqlstate: str = "0A000", detail: str = "") -> None:
        super().__init__(message)
        self.sqlstate = sqlstate
        self.detail = detail


@dataclass
class Token:
    kind: str
    text: str

    @property
    def value(self) -> str:
        """Of a string, in which a backslash always escapes."""
        return re.sub(
            r"\\(.)|''",
            lambda match: ESCAPES.get(match[1], match[1]) if match[1] else "'",
            self.text[1:-1],
            flags=re.DOTALL,
        )

    @property
    def outline(self) -> str:
        return {"string": "'", "name": '"'}.get(self.kind, self.text.upper())

    @property
    def postgres(self) -> str:
        if self.kind == "string":
            return "'" + self.value.replace("'", "''") + "'"
        return self.text.encode().lower().decode()  # folds only ASCII, also between quotes


class Statement:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.outline = " ".join(token.outline for token in tokens)
        self.text = " ".join(token.text for token in tokens)

    def check(self) -> None:
        for pattern, message in UNSUPPORTED.items():
            if re.search(pattern, self.outline):
                raise RefusedError(f"{message}: {self.text}")

    def postgres(self) -> str:
        """Strings and quoted names are set aside meanwhile, so that no rule touches them."""
        kept = [token.postgres for token in self.tokens if token.outline in "'\""]
        text = " ".join("\0" if t.outline in "'\"" else t.postgres for t in self.tokens)
        text = re.sub(r"(\d) \. (\d)", r"\1.\2", text)
        text = re.sub(r"(pg_catalog \. )?\b(format_type|version) \(", r"redshift.\2(", text)
        text = re.sub(r"\btext\b", "varchar ( 256 )", text)
        if self.outline.startswith(("CREATE", "ALTER")):
            text = _definition(text)
        return re.sub("\0", lambda _: kept.pop(0), text)


def _definition(text: str) -> str:
    for precision, scale in re.findall(r"(?:numeric|decimal) \( (\d+) , (\S+) \)", text):
        if not 0 <= int(scale) <= min(int(precision), 37) or int(precision) > 38:
            raise RefusedError("DECIMAL precision must be between 1 and 38", "22023")
    if any(int(size) > 65535 for size in re.findall(r"(?:varchar|varying) \( (\d+)", text)):
        raise RefusedError("length for type varchar cannot exceed 65535", "22023")
    if re.search(r"\btime(stamp)?(tz)? \(", text):
        raise RefusedError("timestamp or time column does not support precision")

    for pattern, replacement in (
        (r"\( max \)", "( 65535 )"),
        (r"\b(varchar|varying)\b(?! \()", r"\1 ( 256 )"),
        (r"\b(numeric|decimal)\b(?! \()", "numeric ( 18 , 0 )"),
        (r"\bsuper\b", "jsonb"),
        (r"\bvarbyte( \( \d+ \))?", "bytea"),
        (r"( diststyle (auto|even|key|all))?( distkey \( \S+ \))?( sortkey \([^)]*\))?$", ""),
    ):
        text = re.sub(pattern, replacement, text)
    return text


def statements(query: str) -> Iterator[Statement]:
    tokens: list[Token] = []
    position = 0
    query += "\n;"
    while position < len(query):
        if not (match := TOKEN.match(query, position)):
            raise RefusedError("unterminated quoted string", "42601")
        position = match.end()
        if match[0] == ";" and tokens:
            yield Statement(tokens)
            tokens = []
        elif match[0] != ";" and match.lastgroup != "space":
            tokens.append(Token(str(match.lastgroup), match[0]))
