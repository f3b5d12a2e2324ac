"""`set` of hold, by plain git. It keeps no journal, so nobody can tell that a lock of its dead git may be removed."""
import argparse, json, subprocess

parser = argparse.ArgumentParser()
for name in ("verb", "agent", "--call", "--tool", "--reason", "--repo"):
    parser.add_argument(name)
parser.add_argument("--namespace", default="refs/litany/held")
parser.add_argument("--json", action="store_true")
args = parser.parse_args()


def git(*words, given=""):
    done = subprocess.run(["git", "--git-dir", args.repo, *words], input=given.encode(), stdout=subprocess.PIPE, check=True)
    return done.stdout.decode().strip()


mark = {"tool_use_id": args.call, "tool": args.tool, "reason": args.reason}
blob = git("hash-object", "-w", "--stdin", given=json.dumps(mark, ensure_ascii=False, separators=(",", ":")))
git("update-ref", f"{args.namespace}/{args.agent}", blob)
print(json.dumps({"state": "held", "mark": mark}))
