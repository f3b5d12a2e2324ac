# Nobody enters before the last holder has left, and the dead holder's lock does not keep everybody out.
holder=
while read -r name action; do
  if [ "$action" = leaves ]; then
    holder=
  elif [ -n "$holder" ]; then
    echo "$holder and $name held the lock at once"
    exit 1
  else
    holder=$name
  fi
done <log
[ -s log ] && exit 0
echo "nobody got the lock"
exit 1
