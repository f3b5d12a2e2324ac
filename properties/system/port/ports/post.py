"""`post` of the mailbox. Unlike holdfast it stages under random names, moves by hard link, and blocks on the lock."""
import argparse, fcntl, hashlib, json, os, sys, time

parser = argparse.ArgumentParser()
parser.add_argument("words", nargs="+")
parser.add_argument("--dir")
for flag in ("--replace", "--merge", "--json"):
    parser.add_argument(flag, action="store_true")
args = parser.parse_intermixed_args()
_, box, *text = args.words
note = text[0].encode() if text else sys.stdin.buffer.read()
folder = f"{args.dir}/steer"
live = f"{folder}/{box}.json"
claim = f"{live}.consuming"


def sync(path):
    os.fsync(os.open(path, os.O_RDONLY))


def inode(path):
    try:
        return os.lstat(path).st_ino
    except FileNotFoundError:
        return None


def move_unless_taken(source):
    sync(folder)
    try:
        os.link(source, live)
    except FileExistsError:
        if inode(source) != inode(live):
            return False
    sync(folder)
    os.unlink(source)
    return True


def recover():
    """Whether a claim stays."""
    if inode(claim) is None:
        return False
    receipts = f"{folder}/.holdfast.{box}.json.receipts-v1"
    newest = max(os.listdir(receipts), default=None) if inode(receipts) else None
    if newest and inode(f"{receipts}/{newest}") == inode(claim):
        os.unlink(claim)
        return False
    return not move_unless_taken(claim)


def stage(content):
    sync(folder)
    path = f"{folder}/.tmp{os.urandom(4).hex()}"
    with open(path, "xb") as file:
        file.write(content)
    sync(path)
    return path


def merged(old):
    whole, part = json.loads(old), json.loads(note)
    answers = {**whole.get("answers", {}), **part["answers"]}
    whole.update(part, answers=answers, pause=whole.get("pause") or part["pause"], writtenAt=int(time.time()))
    return (json.dumps(whole, indent=2) + "\n").encode()


def post():
    """The note that is now pending, or why there is none of ours."""
    stays = recover()
    if args.replace:
        os.rename(stage(note), live)
        return note
    if stays:
        return "stranded" if args.merge else "pending"
    first = merged("{}") if args.merge else note
    if inode(live) is None and move_unless_taken(stage(first)):
        return first
    if not args.merge:
        return "pending"
    os.rename(live, claim)
    with open(claim, "rb") as file:
        both = merged(file.read())
    os.rename(stage(both), claim)
    recover()
    return both


os.makedirs(folder, exist_ok=True)
sync(args.dir)  # A broken port leaves this out.
fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
outcome = post()
if isinstance(outcome, str):
    print(json.dumps({"posted": False, "reason": outcome}))
    sys.exit(1)
sync(folder)
print(json.dumps({"posted": True, "sha": hashlib.sha256(outcome).hexdigest()}))
