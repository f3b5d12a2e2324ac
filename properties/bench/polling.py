"""Adds one to the counter, under a lock that polls. The argument is O_EXCL, or a class of the package filelock."""

import os
import sys
import time


class Exclusive:
    def __enter__(self):
        while True:
            try:
                return os.close(os.open("lock", os.O_CREAT | os.O_EXCL))
            except FileExistsError:
                time.sleep(0.05)

    def __exit__(self, *_):
        os.unlink("lock")


kind = sys.argv[1]
with Exclusive() if kind == "O_EXCL" else getattr(__import__("filelock"), kind)("lock"):
    with open("count") as file:
        count = int(file.read())
    with open("count", "w") as file:
        file.write(f"{count + 1}\n")
