# Money moves from one account to another. None is made or lost, and a transfer that was reported has happened.
seen=$(sqlite3 bank.db 'pragma integrity_check; select (select amount from here), (select amount from there)' 2>&1 | tr '\n' ' ')
case $seen in
  "ok 0|100 ") ;;
  "ok 100|0 ") ! grep -q '"exit":0' "$HOLDFAST_RESULTS" || { echo "the transfer was reported, and is gone"; exit 1; } ;;
  *) echo "the database reads: $seen"; exit 1 ;;
esac
