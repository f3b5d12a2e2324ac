"""Opens the LevelDB database `db`. `put KEY` adds a key and syncs it, and `get KEY` fails unless the key is there."""
import sys

import plyvel

verb, key = sys.argv[1], sys.argv[2].encode()
db = plyvel.DB("db", create_if_missing=verb == "put")
if verb == "put":
    db.put(key, b"value", sync=True)
elif db.get(key) != b"value":
    sys.exit(f"{sys.argv[2]} is lost")
db.close()
