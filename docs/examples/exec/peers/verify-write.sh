# The file is whole, and it is the new one if the writer reported success.
content=$(cat settings)
[ "$content" = "the new settings" ] && exit 0
if grep -q '"exit":0' "$HOLDFAST_RESULTS"; then
  echo "the write succeeded, and the file holds '$content'"
  exit 1
fi
[ "$content" = "the old settings" ] && exit 0
echo "the file holds '$content', which nobody wrote"
exit 1
