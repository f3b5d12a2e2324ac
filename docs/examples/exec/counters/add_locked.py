"""The lock keeps rivals out, the rename hides a half-written file, and the syncs outlast a power cut."""

import fcntl
import os

fcntl.flock(os.open("lock", os.O_RDONLY), fcntl.LOCK_EX)
with open("count") as file:
    count = int(file.read())
with open("count.new", "w") as file:
    file.write(f"{count + 1}\n")
    file.flush()
    os.fsync(file.fileno())
os.rename("count.new", "count")
os.fsync(os.open(".", os.O_RDONLY))
