#!/bin/bash
# Lints the given scripts of the web page, and checks the JSDoc types of all of them.
set -euo pipefail
cd "$(dirname "$0")/.."
web=daemon/server/web

# Where Debian keeps ESLint's modules, in case the node on PATH is not Debian's own.
export NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs
/usr/bin/eslint --no-eslintrc --config $web/eslintrc.json --format unix "$@"
/usr/bin/tsc --project $web
