"""A faulty port of steer-read. It takes no lock, and puts a claim back with no sync between link and unlink."""

import contextlib
import hashlib
import json
import os
import sys

folder = os.path.join(os.environ["CAMUS_HOME"], "steer")
live = os.path.join(folder, sys.argv[1] + ".json")
claim = live + ".consuming"


def load(path):
    with open(path, "rb") as file:
        data = file.read()
    return data.decode(errors="replace"), hashlib.sha256(data).hexdigest()


def put_back():
    try:
        os.link(claim, live)
    except FileExistsError:
        if not os.path.samefile(claim, live):
            raise
    os.unlink(claim)


def read():
    with contextlib.suppress(FileNotFoundError):
        put_back()
    try:
        note, sha = load(live)
    except FileNotFoundError:
        note = sha = None
    return {"read": True, "note": note, "sha": sha}


def consume(expected):
    if os.path.exists(claim):
        return {"consumed": False, "error": "a claim exists"}
    try:
        os.rename(live, claim)
    except FileNotFoundError:
        return {"consumed": False, "reason": "absent"}
    _, sha = load(claim)
    if sha != expected:
        put_back()
        return {"consumed": False, "reason": "changed", "sha": sha}
    with contextlib.suppress(FileNotFoundError):
        os.unlink(claim)
    os.fsync(os.open(folder, os.O_RDONLY))
    return {"consumed": True}


consuming = "--consume" in sys.argv
try:
    answer = consume(sys.argv[-1]) if consuming else read()
except OSError as error:
    answer = {"consumed" if consuming else "read": False, "error": str(error)}
print(json.dumps(answer))
