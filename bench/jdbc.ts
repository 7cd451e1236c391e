// taildir to file_roll through the jdbc channel, beside the file channel.
//   node dist/bench/jdbc.js
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { writeInput } from '../src/bench/input.ts';
import { inScratch } from '../src/bench/scratch.ts';
import { LINE_BYTES, raceToFile, tailing, withServer } from './brokers/support.ts';

const EVENTS = 1_000_000;

await inScratch(undefined, (dir) => {
  chmodSync(dir, 0o755);
  const input = join(dir, 'input');
  writeInput(input, { events: EVENTS, lineBytes: LINE_BYTES });
  return withServer('postgres', dir, async ({ POSTGRES_URL }) => {
    const { host, username } = new URL(POSTGRES_URL);
    for (const [name, channel] of Object.entries({
      file: { type: 'file', checkpointDir: join(dir, 'checkpoint'), dataDirs: join(dir, 'data') },
      SQLite: { type: 'jdbc', 'driver.url': `jdbc:sqlite:${join(dir, 'channel.db')}` },
      PostgreSQL: { type: 'jdbc', 'driver.url': `jdbc:postgresql://${host}/postgres?user=${username}` },
    } as Record<string, Record<string, string>>)) {
      await raceToFile(name, dir, EVENTS, tailing(dir, name, input), channel);
    }
  });
});
