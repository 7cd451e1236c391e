// Takes events through a source's interceptors and selector. No source, channel or sink is created.
import { setTimeout as sleep } from 'node:timers/promises';
import { ByteWriter } from '../../../native-free/bytes/index.ts';
import type { SourceNode, Topology } from '../../config/topology.ts';
import type { DeadLetter } from '../../contracts/context.ts';
import type { Selector, SelectorContext } from '../../contracts/selector.ts';
import { javaOnDemand } from '../../engines/java-host/on-demand.ts';
import { type Batch, BatchBuilder, type EventInit } from '../../event/index.ts';
import { eventJsonWriter } from '../../formats/fields/event-json.ts';
import { Log, warningsTo } from '../../observe/log.ts';
import { Meter } from '../../observe/meter.ts';
import { SecretMask } from '../../observe/secrets.ts';
import { createComponent } from '../../runtime/worker/context.ts';
import { isolateSelector } from '../../runtime/worker/error-isolation.ts';
import { TransformStage } from '../../runtime/worker/transform-stage.ts';
import { destinationOf } from './destinations.ts';

export interface Trial {
  /** What becomes of an event, as lines of JSON. */
  run(line: number, event: EventInit): Promise<string[]>;
  close(): Promise<void>;
}

function trialContext(
  { launch }: Topology,
  source: SourceNode,
  mask: SecretMask,
  letters: DeadLetter[],
  stopping: AbortSignal,
): [SelectorContext, stopJava: () => Promise<void>] {
  const warn = (messages: readonly string[]): void => console.error(mask.apply(`warning: ${messages.join('\n')}`));
  const java = javaOnDemand(launch, warningsTo(warn));
  const context: SelectorContext = {
    name: source.name,
    channels: source.channels,
    launch,
    log: new Log(warningsTo(warn), source.name),
    meter: new Meter(),
    stopping,
    closed: stopping,
    connectToJava: java.connect,
    sleep: (ms) => sleep(ms),
    create: (spec) => createComponent(spec, context),
    deadLetter: (added) => void letters.push(...added),
    deadLettersSynced: () => undefined,
  };
  return [context, java.stop];
}

export async function startTrial(topology: Topology, source: SourceNode, secrets: ReadonlySet<string>): Promise<Trial> {
  const mask = new SecretMask(secrets);
  const letters: DeadLetter[] = [];
  const stop = new AbortController();
  const [context, stopJava] = trialContext(topology, source, mask, letters, stop.signal);
  // A stage for each interceptor shows which of them drops an event.
  const stages = await Promise.all(source.interceptors.map((spec) => TransformStage.create([spec], context))).catch(
    async (error) => {
      stop.abort();
      await stopJava();
      throw error;
    },
  );
  const selector = isolateSelector(await createComponent<Selector>(source.selector, context), context);
  const sinks = await Promise.all(
    topology.sinks.map(async (sink) => ({ ...sink, destination: await destinationOf(sink.spec) })),
  );
  const writeEvent = eventJsonWriter(true);
  // Making these for each line would take longer than the rest of its trial.
  const [input, masked, out] = [new BatchBuilder(), new BatchBuilder(), new ByteWriter()];
  const maskedValues = (values: object): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, mask.apply(value)]));

  function describe(facts: object, batch: Batch, index: number): string {
    const whole = batch.body(index);
    const body = [...secrets].some((secret) => whole.includes(secret)) ? mask.apply(whole.toString()) : whole;
    masked.add({ headers: maskedValues(batch.headersOf(index)), body });
    out.reset();
    writeEvent(masked.finish(), out);
    return `${JSON.stringify(facts).slice(0, -1)},${out.view().toString().slice(1, -1)}`;
  }

  function deliveries(line: number, channel: string, batch: Batch, index: number): string[] {
    const takers = sinks.filter((sink) => sink.channel === channel);
    if (takers.length === 0) return [describe({ line, channel }, batch, index)];
    return takers.map(({ name, destination }) =>
      describe({ line, sink: name, ...maskedValues(destination(batch, index)) }, batch, index),
    );
  }

  /** What one step has set aside; or, if it left nothing else either, that it has dropped the event. */
  function losses(line: number, by: string, isGone: boolean): string[] {
    const setAside = letters
      .splice(0)
      .map(({ reason }) => JSON.stringify({ line, deadLetterBy: by, reason: mask.apply(reason) }));
    return isGone && setAside.length === 0 ? [JSON.stringify({ line, droppedBy: by })] : setAside;
  }

  return {
    async run(line, event) {
      const results: string[] = [];
      input.add(event);
      let batch = input.finish();
      for (const [at, stage] of stages.entries()) {
        batch = await stage.start(batch);
        results.push(...losses(line, source.interceptors[at].name, batch.count === 0));
        if (batch.count === 0) return results;
      }
      const routes = selector.route(batch).filter((route) => route.batch.count > 0);
      results.push(...losses(line, 'selector', routes.length === 0));
      for (const { channel, batch: routed } of routes)
        for (let index = 0; index < routed.count; index++) results.push(...deliveries(line, channel, routed, index));
      return results;
    },
    async close() {
      for (const stage of stages) await stage.close();
      stop.abort();
      await stopJava();
    },
  };
}
