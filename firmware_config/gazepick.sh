#!/usr/bin/env bash
# Installed as `gazepick`. Under sudo it runs as the service does, so that it sees what the service sees
# and leaves no file of root's in its way.
set -euo pipefail

release=/opt/gazepick/current
if ((EUID != 0)); then
    exec "$release/bin/gazepick" "$@"
fi
mapfile -t settings < <(grep '^[A-Z]' "$release/systemd/environment")
exec setpriv --reuid gazepick --regid gazepick --init-groups \
    env "${settings[@]}" "$release/bin/gazepick" "$@"
