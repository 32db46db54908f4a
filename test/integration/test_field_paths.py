"""The transforms read a field path as a regular expression does."""

import json
import random
import re

from support.mangle import mangle

NAME = r"[^.\[\]`]+|`(?:[^`]|``)*`"
STEP = rf"({NAME})(?:\[\])*"
PATHS = ["to.zip", "items[].sku", "a[][].b[]", "`to.zip`.é", "`a``b`.``.`[]`[].c", "$ \\.'\""]
DROP = "SELECT dynframe.drop_fields(%s, %s)"


def names_in(path):
    """None if it is no path."""
    if not re.fullmatch(rf"{STEP}(?:\.{STEP})*", path):
        return None
    names = re.findall(rf"{STEP}(?:\.|\Z)", path)
    return [name[1:-1].replace("``", "`") if name[0] == "`" else name for name in names]


def nested(names, innermost):
    for name in reversed(names):
        innermost = {name: innermost, "other": 0}
    return innermost


def test_random_and_mangled_paths(db):
    rng = random.Random(1)
    paths = {mangle(rng, PATHS) for _ in range(1500)}
    paths |= {"".join(rng.choices([*"aé..``[]", "[]"], k=rng.randint(0, 8))) for _ in range(1500)}
    outcomes = set()
    for path in sorted(paths):
        names = names_in(path)
        if names is None:
            outcomes.add("invalid")
            assert db.error(DROP, ["{}", [path]]).message == f'invalid field path "{path}"'
        elif path.endswith("[]"):
            outcomes.add("elements")
            assert "names the elements" in db.error(DROP, ["{}", [path]]), path
        else:
            outcomes.add("field")
            left = db.value(DROP, [json.dumps(nested(names, 1)), [path]])
            assert left == nested(names[:-1], {"other": 0}), path
    assert outcomes == {"invalid", "elements", "field"}
