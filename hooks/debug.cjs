// Runs a hook for a debugger or for a recording, in place of load.cjs.
'use strict';
const fs = require('node:fs');

// A debugger on another machine cannot open a map that lies beside the code.
require.extensions['.cjs'] = (module, filename) => {
  const map = fs.existsSync(`${filename}.map`) && fs.readFileSync(`${filename}.map`, 'base64');
  const link = map ? `\n//# sourceMappingURL=data:application/json;base64,${map}` : '';
  module._compile(fs.readFileSync(filename, 'utf8') + link, filename);
};
const charm = require('./charm.cjs');

// `juju debug-code` sets this, and runs the hook in its tmux window.
// https://github.com/juju/juju/blob/v3.6-rc1/worker/uniter/runner/debug/server.go
if (process.env.JUJU_DEBUG_AT) {
  require('node:inspector').open(process.debugPort, '127.0.0.1', true);
  // eslint-disable-next-line no-debugger
  debugger;
}

if (fs.existsSync('record-failed-hooks')) charm.record('failed-hook.json');
else charm.run();
