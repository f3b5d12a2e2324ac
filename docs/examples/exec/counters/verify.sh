# Each actor that exited 0 has been counted. One that failed or was killed may have been.
started=$(grep -o '"exit":' "$HOLDFAST_RESULTS" | wc -l)
succeeded=$(grep -o '"exit":0' "$HOLDFAST_RESULTS" | wc -l)
count=$(cat count)
[ "$count" -ge "$succeeded" ] 2>/dev/null && [ "$count" -le "$started" ] && exit 0
echo "the count is '$count' after $succeeded successful additions"
exit 1
