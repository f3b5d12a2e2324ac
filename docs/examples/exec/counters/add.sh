# Adds one to the counter, as most scripts would.
set -e
read -r count <count
echo $((count + 1)) >count
