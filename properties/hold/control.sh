#!/bin/sh
# The suite's control program. Its role says what to do for each call, as in "t1=hold t2=pass".
request=$(cat)
id=${request#*\"id\":\"}
action=${request#*"${id%%\"*}="}
pass='{"verdict":"pass"}'
case ${action%%[ \"]*} in
pass | ungranted) echo "$pass" ;;
hold) printf '%s\n' '{"verdict":"hold","reason":"a \"reason\"\nin 日本語"}' ;;
refuse) printf '%s\n' '{"verdict":"refuse","reason":"a \"reason\"\nin 日本語"}' ;;
passes-and-fails) echo "$pass" && exit 1 ;;
passes-and-dies) echo "$pass" && kill -9 $$ ;;
passes-and-hangs) echo "$pass" && exec sleep 10 ;;
passes-twice) echo "$pass$pass" ;;
overrules-itself) echo '{"verdict":"refuse","verdict":"pass"}' ;;
esac
