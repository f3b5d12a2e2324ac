# The lock keeps rivals out, the rename hides a half-written file, and the syncs outlast a power cut.
set -e
exec 9<lock
flock 9
read -r count <count
echo $((count + 1)) >count.new
sync count.new
mv count.new count
sync .
