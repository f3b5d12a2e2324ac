#!/usr/bin/env python3
"""Runs the sentinel's vectors against sentinel.py, as docs/spec/formats.md describes.

    python3 run_vectors.py path/to/vectors.json

It exits 0 if all pass, 1 on a failure, and 2 if it is not given the sentinel's vectors.
"""

import base64
import io
import json
import os
import re
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import sentinel

OPERANDS = ("key", "text")


def rooted(value, root):
    """The value, with the scratch folder in place of $ROOT."""
    return json.loads(json.dumps(value).replace("$ROOT", root.as_posix()))


def contents(*layers):
    """The bytes of each file, once these maps of entries are applied in turn. Folders are left out."""
    found = {}
    for path, entry in (item for layer in layers for item in layer.items()):
        if entry is None or entry == {"folder": True}:
            found.pop(path, None)
        elif isinstance(entry, str):
            found[path] = entry.encode()
        elif "base64" in entry:
            found[path] = base64.b64decode(entry["base64"])
        elif "sameAs" in entry:
            found[path] = found[entry["sameAs"]]
        else:
            raise ValueError(f"{path} is an unknown kind of entry")
    return found


def lay_out(root, files):
    data = contents(files)
    for path, entry in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        if path not in data:
            (root / path).mkdir(exist_ok=True)
        elif isinstance(entry, dict) and "sameAs" in entry:
            os.link(root / entry["sameAs"], root / path)
        else:
            (root / path).write_bytes(data[path])


def command(verb, arguments):
    # The common arguments have a key, which prune does not take.
    operands = [arguments[name] for name in OPERANDS if name in arguments and verb != "prune"]
    options = [
        "--" + re.sub("([A-Z])", r"-\1", name).lower() + "=" + (value if isinstance(value, str) else json.dumps(value))
        for name, value in arguments.items()
        if name not in OPERANDS
    ]
    return [verb, "--json", *options, "--", *operands]


def matches(found, wanted, extra_fields):
    """Compares JSON values. Python's == would take true for 1."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        fits = found.keys() >= wanted.keys() if extra_fields else found.keys() == wanted.keys()
        return fits and all(matches(found[name], wanted[name], extra_fields) for name in wanted)
    if isinstance(found, list) and isinstance(wanted, list):
        return len(found) == len(wanted) and all(matches(a, b, extra_fields) for a, b in zip(found, wanted))
    return found == wanted and isinstance(found, bool) == isinstance(wanted, bool)


def same_json(found, wanted):
    try:
        return matches(json.loads(found.decode()), json.loads(wanted.decode()), extra_fields=False)
    except ValueError:
        return False


def file_faults(vectors, root, wanted):
    found = {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}
    for path in sorted(found.keys() | wanted.keys()):
        if found.get(path) == wanted.get(path) or any(re.search(pattern, path) for pattern in vectors["ignored"]):
            continue
        is_json = any(re.search(pattern, path) for pattern in vectors["json"])
        if not (is_json and path in found and path in wanted and same_json(found[path], wanted[path])):
            yield f"{path} is {found.get(path, 'absent')}, and should be {wanted.get(path, 'absent')}"


def case_faults(vectors, folder, case):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        common, files, case = rooted([vectors["common"], folder["files"], case], root)
        lay_out(root, files)
        # In this process, since that is how the clock can be stopped.
        with redirect_stdout(io.StringIO()) as output:
            status = sentinel.main(command(case["operation"], {**common, **case["arguments"]}), lambda: case["now"])
        if not matches(json.loads(output.getvalue()), case["answer"], extra_fields=True):
            yield f"the answer is {output.getvalue().strip()}, and should have {json.dumps(case['answer'])}"
        if status != case["exit"]:
            yield f"the exit status is {status}, and should be {case['exit']}"
        yield from file_faults(vectors, root, contents(files, case["changes"]))


def name_faults(wanted):
    try:
        name, shared = sentinel.names_of(wanted["id"])
        found = {"id": wanted["id"], "name": name, "shared": shared}
    except sentinel.Failure as failure:
        found = {"id": wanted["id"], "code": failure.code}
    if found != wanted:
        yield f"it gives {json.dumps(found)}, and should give {json.dumps(wanted)}"


def passes(title, faults):
    try:
        faults = list(faults)
    except Exception as error:  # A port that throws fails this vector, and the others still run.
        faults = [f"it raised {error!r}"]
    if faults:
        print(f"FAIL {title}", *faults, sep="\n  ")
    return not faults


def load(path):
    vectors = json.loads(Path(path).read_bytes())
    if not matches(vectors, {"version": 1, "protocol": "sentinel"}, extra_fields=True):
        raise ValueError("these are not version 1 of the sentinel's vectors")
    missing = {"common", "json", "ignored", "names", "folders"} - vectors.keys()
    if missing:
        raise ValueError(f"it lacks {', '.join(sorted(missing))}")
    if not any(folder["cases"] for folder in vectors["folders"]):
        raise ValueError("it has no cases")
    return vectors


def main(argv):
    if len(argv) != 1:
        print("usage: python3 run_vectors.py path/to/vectors.json", file=sys.stderr)
        return 2
    try:
        vectors = load(argv[0])
    except (OSError, ValueError, KeyError, TypeError) as error:
        print(f"Cannot use {argv[0]}: {error}", file=sys.stderr)
        return 2
    names = [passes(f"the name of {name['id'][:40]!a}", name_faults(name)) for name in vectors["names"]]
    cases = [
        passes(f"{folder['name']}: {case['operation']} {case['arguments']!a}", case_faults(vectors, folder, case))
        for folder in vectors["folders"]
        for case in folder["cases"]
    ]
    print(f"{sum(names)} of {len(names)} names and {sum(cases)} of {len(cases)} cases pass.")
    return 0 if all(names + cases) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
