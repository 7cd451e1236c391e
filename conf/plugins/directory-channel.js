// A durable channel at its simplest: each put is a file, which is removed once all its events are delivered.
// A put that was partly delivered when the agent stopped comes again whole.
import { EventEmitter, once } from 'node:events';
import { mkdir, open, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { decodeBatch, defineChannel, setting } from 'millrace';

/** A file's name is its number and how many events it holds. */
const NAME = /^(\d+)-(\d+)\.v1$/;
const eventsIn = (name) => Number(NAME.exec(name)[2]);

export default defineChannel({
  type: 'directory',
  summary: 'Keeps each put as a file.',
  settings: {
    directory: setting.path('directory', { doc: 'Where the files go.' }),
    capacity: setting.int('capacity', { default: 100000, min: 1000, doc: 'The most events it holds.' }),
  },
  limits: ({ capacity }) => ({
    capacity,
    transactionCapacity: 1000,
    keepAliveMs: 3000,
    byteLimit: 16 << 20,
    durable: true,
  }),
  async create({ directory }, { feed, report, stopping }) {
    await mkdir(directory, { recursive: true });
    const folder = await open(directory);
    const unfed = (await readdir(directory)).filter((name) => NAME.test(name)).sort();
    const arrivals = new EventEmitter();
    let number = Number.parseInt(unfed.at(-1) ?? '0', 10);
    let size = 0;
    const resize = (change) => {
      size += change;
      report(size, false);
    };
    resize(unfed.reduce((sum, name) => sum + eventsIn(name), 0));

    async function store(puts) {
      for (const { batch, encoded } of puts.filter((put) => put.batch.count > 0)) {
        const name = `${String(++number).padStart(15, '0')}-${batch.count}.v1`;
        await writeFile(join(directory, 'draft'), encoded, { flush: true });
        await rename(join(directory, 'draft'), join(directory, name));
        unfed.push(name);
        resize(batch.count);
        arrivals.emit('put');
      }
      await folder.sync();
    }

    let stored = Promise.resolve();
    return {
      append(puts) {
        stored = stored.then(() => store(puts));
        return stored;
      },
      async commit(commits) {
        for (const [name, from, to] of commits.flatMap(({ ranges }) => ranges)) {
          resize(from - to);
          if (to === eventsIn(name)) await rm(join(directory, name));
        }
      },
      async run() {
        while (!stopping.aborted) {
          const name = unfed.shift();
          if (name) await feed(decodeBatch(await readFile(join(directory, name))), name);
          else await once(arrivals, 'put', { signal: stopping }).catch(() => {});
        }
      },
      close: () => folder.close(),
    };
  },
});
