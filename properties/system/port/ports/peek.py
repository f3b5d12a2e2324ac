"""`peek` of the sentinel. It takes a sentinel's word, and never asks the ledger whether the text was withdrawn."""
import argparse, json, time

parser = argparse.ArgumentParser()
for name in ("verb", "key", "--dir", "--after", "--wait"):
    parser.add_argument(name)
parser.add_argument("--json", action="store_true")
args = parser.parse_args()


def load(name):
    try:
        with open(f"{args.dir}/{name}", encoding="utf-8") as file:
            return json.load(file)
    except FileNotFoundError:
        return None


def look():
    ledger = load(f".holdfast.{args.key}.ledger") or {}
    seal = load(f"{args.key}.buffer.done")
    token, cursor = seal["token"] if seal else 0, int(ledger.get("cursor") or 0)
    payload = load(f"{args.key}.buffer.json")
    if seal is None:
        reason = "absent"
    elif token <= (cursor if args.after is None else int(args.after)):
        reason = "not-newer"
    elif payload is None or payload.get("token") != (str(token) if "holdfast" in seal else None):
        reason = "unsealed"
    else:
        return {**{name: payload[name] for name in ("context", "query", "telemetry")}, "token": str(token)}
    tickets = [one for one in [ledger.get("written"), *ledger.get("open", [])] if one and int(one) > max(token, cursor)]
    leases = [ledger["leases"][one] for one in tickets if one in ledger["leases"]]
    in_progress = any(abs(time.time() * 1000 - lease[0]) < lease[1] for lease in leases)
    if ledger != (load(f".holdfast.{args.key}.ledger") or {}):
        return look()
    return {"context": None, "token": None, "reason": reason, "inProgress": in_progress}


try:
    print(json.dumps(look()))
except (ValueError, AttributeError) as error:
    print(json.dumps({"context": None, "token": None, "reason": "damaged", "detail": str(error), "inProgress": False}))
