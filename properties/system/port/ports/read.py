"""`read` of the gate, for a delivery that is replaced in one step. It takes no lock."""
import json, os, sys

_, subject, _, repo, _ = sys.argv[1:]
delivery = f"{repo}/delivery/{subject}"


def files_in(folder):
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False):
            yield from files_in(entry.path)
        elif not entry.is_symlink():
            with open(entry.path, encoding="utf-8") as file:
                yield os.path.relpath(entry.path, delivery), file.read()


def read():
    try:
        held = os.open(delivery, os.O_RDONLY)
    except FileNotFoundError:
        return None
    try:
        files = dict(files_in(delivery))
        if not os.path.samestat(os.fstat(held), os.stat(delivery)): return read()  # A broken port leaves this out.
        return files
    except FileNotFoundError:
        return read()


found = read()
print(json.dumps({"files": found}))
sys.exit(1 if found is None else 0)
