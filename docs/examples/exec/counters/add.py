"""Adds one to the counter, as most programs would."""

with open("count") as file:
    count = int(file.read())
with open("count", "w") as file:
    file.write(f"{count + 1}\n")
