// A unit's wake-ups. One service for each unit waits for a delay to be written to its pipe, and then calls juju-exec.
import * as fs from 'node:fs';
import { RUNTIME_DIRECTORY } from '../../plan/machine.js';
import { mustRun, runCommand } from './command.js';
import { files } from './files.js';

const SCRIPT_PATH = `${RUNTIME_DIRECTORY}/wake-up.sh`;

// A new delay replaces the one being waited for. One that arrives during a wake-up counts from that wake-up's end.
const SCRIPT = `unit=$1 pipe=$2 delay=$3 backoff=5
[[ -p $pipe ]] || mkfifo -m 600 "$pipe"
exec 3<>"$pipe"
while [[ -d /var/lib/juju/agents/unit-\${unit/\\//-} ]]; do
  if read -r -u 3 -t "\${delay:-60}" next; then
    delay=$next
  elif [[ -z $delay ]]; then
    continue
  elif timeout 1h /usr/bin/juju-exec "$unit" 'JUJU_DISPATCH_PATH=hooks/charmkit-wake ./dispatch' 3>&-; then
    delay= backoff=5
  else
    # What the failed wake-up asked for would cut the back-off short.
    while read -r -u 3 -t 0.1 next; do :; done
    delay=$backoff backoff=$((backoff * 2 > 300 ? 300 : backoff * 2))
  fi
done
rm -f "$pipe"
`;

/** False when no service is reading the pipe. */
function send(pipe: string, delay: string): boolean {
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(pipe, fs.constants.O_WRONLY | fs.constants.O_NONBLOCK);
    fs.writeSync(descriptor, `${delay}\n`);
    return true;
  } catch {
    return false;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

export async function wakeAfter(unit: string, seconds: number): Promise<void> {
  const name = `charmkit-wake-${unit.replace('/', '-')}`;
  const pipe = `${RUNTIME_DIRECTORY}/${name}`;
  const delay = String(Math.max(1, Math.ceil(seconds)));
  if (send(pipe, delay)) return;

  files.writeFile(SCRIPT_PATH, SCRIPT, 0o600);
  // The service may be starting. The pattern is for the timers and services of an earlier release.
  await runCommand('systemctl', ['stop', `${name}.service`, `${name}-at*`]);
  const options = [`--unit=${name}`, '--property=Restart=on-failure', '--property=RestartSec=5', '--collect'];
  await mustRun('systemd-run', [...options, '/bin/bash', SCRIPT_PATH, unit, pipe, delay]);
}
