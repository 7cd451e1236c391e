import type { Context } from '../../component/context.ts';
import type { Sink } from '../../component/sink.ts';
import type { Batch } from '../../event/batch.ts';
import { type Item, Outbox, Refusal, sendByHalves } from '../../io/outbox.ts';
import type { Hocon } from '../../protocols/hocon/resolve.ts';
import type { SolrCore } from '../../protocols/morphline/command.ts';
import { compileMorphline } from '../../protocols/morphline/compile.ts';
import { runMorphline } from '../../protocols/morphline/run.ts';
import { DELETE_BY_ID, DELETE_BY_QUERY } from '../../protocols/morphline/solr.ts';
import type { RestService } from '../../protocols/rest-service.ts';
import { Core, updatesOf } from './core.ts';

/** What the morphline made of one event. */
type Updates = { readonly url: string; readonly json: string }[];

/** Runs the morphline on a take, and then sends what reached `loadSolr`, with one request for each core. */
export async function createLoader(
  commands: readonly Hocon[],
  connect: (url: string) => Promise<RestService>,
  { log, launch }: Context,
): Promise<Sink> {
  const cores = new Map<string, Core>();
  let made: Updates = [];
  const solr = async (url: string, needsSchema: boolean): Promise<SolrCore> => {
    const core = cores.get(url) ?? new Core(await connect(url));
    cores.set(url, core);
    core.needsSchema ||= needsSchema;
    return { isField: (name) => core.isField(name), load: (record) => made.push({ url, json: updatesOf(record) }) };
  };
  const morphline = await compileMorphline(commands, { log, confDir: launch.confDir, solr });

  const prepare = (batch: Batch, index: number): Updates => {
    made = [];
    // Otherwise any sender could empty the index.
    const order = [DELETE_BY_ID, DELETE_BY_QUERY].find((name) => batch.header(index, name) !== undefined);
    if (order) throw new Refusal(`The event has the header ${order}, which only the morphline may set.`);
    const failure = runMorphline(morphline, batch, index);
    if (failure) throw new Refusal(failure);
    return made;
  };
  const send = async (items: Item<Updates>[]): Promise<void> => {
    for (const [url, core] of cores) {
      const concerned = items.filter(({ payload, isOpen }) => isOpen && payload.some((update) => update.url === url));
      await sendByHalves(concerned, (part) =>
        core.update(
          part.flatMap(({ payload }) => payload.filter((update) => update.url === url).map(({ json }) => json)),
        ),
      );
    }
  };

  const outbox = new Outbox<Updates>({ matchesPatterns: true });
  return {
    async deliver(take) {
      for (const core of cores.values()) await core.refreshSchema();
      await outbox.deliver(take, prepare, send);
    },
    close() {
      for (const { service } of cores.values()) service.close();
    },
  };
}
