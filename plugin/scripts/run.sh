#!/bin/sh
# Runs a command of the Wellworn client, wherever that is installed. The plugin itself holds no code.
program=$1
shift
home=${WELLWORN_HOME:-$HOME/.wellworn}

if command -v "$program" >/dev/null 2>&1; then exec "$program" "$@"; fi
# Claude Code started from a desktop has a short PATH.
recorded=
[ -r "$home/hooks/client" ] && IFS= read -r recorded <"$home/hooks/client"
for folder in "$recorded" "$HOME/.local/bin"; do
  if [ -n "$folder" ] && [ -x "$folder/$program" ]; then exec "$folder/$program" "$@"; fi
done

missing='Wellworn needs its client. With URL as the repository that this plugin came from, run `uv tool install git+URL#subdirectory=client` and then `wellworn setup`.'
data=${CLAUDE_PLUGIN_DATA:-$home}
case $program:$2 in
wellworn:*)
  echo "$missing" >&2
  exit 1
  ;;
*:UserPromptExpansion)
  printf '{"decision": "block", "reason": "%s"}' "$missing"
  ;;
*:SessionStart)
  if [ ! -e "$data/told-client-missing" ] && mkdir -p "$data" && : >"$data/told-client-missing"; then
    printf '{"systemMessage": "%s"}' "$missing"
  fi
  ;;
esac
exit 0
