#!/bin/sh
# The container's command: the daemon, or with arguments any other of gaitwatch's.
[ $# = 0 ] || exec gaitwatch "$@"
if [ ! -e "$GAITWATCH_CONFIG" ]; then
    echo "gaitwatch: there are no settings yet; run: docker compose run --rm gaitwatch setup" >&2
    exit 2
fi
# With no broker, events go to stdout. They hold names, which no removal could erase from a log.
exec gaitwatch run --set model.download=false >/dev/null
