// Keeps one instance of a user's class alive in the Java process, however often that ends.
import { retryPauseMs } from '../../../native-free/async/back-off.ts';
import type { JavaClass } from '../../config/java-class.ts';
import type { Context } from '../../contracts/context.ts';
import { HeldBackError } from '../../contracts/interceptor.ts';
import { messageOf } from '../../errors.ts';
import { ClassError, Link, LinkEndedError, type LinkListener } from './link.ts';
import { type Field, pairFields } from './message.ts';

/** If Java ends this many times while it works on one request, that request counts as the cause. */
const CRASHES_TO_BLAME = 3;

/** `extra` are the fields that this kind needs besides the settings. */
export async function createInstance(
  { kind, className, name, properties }: JavaClass,
  context: Context,
  extra: readonly Field[],
  listener?: LinkListener,
): Promise<Link> {
  const link = new Link(await context.connectToJava(), className, context, listener);
  try {
    if (context.closed.aborted) link.end();
    const end = (): void => link.end();
    context.closed.addEventListener('abort', end);
    void link.ended.then(() => context.closed.removeEventListener('abort', end));
    await link.ask(['create', kind, className, name, ...pairFields(properties), ...extra]);
    return link;
  } catch (error) {
    link.end();
    throw new Error(`${className} cannot be set up: ${messageOf(error)}`);
  }
}

export async function closeInstance(link: Link | undefined): Promise<void> {
  try {
    if (link && !link.failure) await link.ask(['close']);
  } finally {
    link?.end();
  }
}

export class HostedClass {
  #link: Promise<Link> | undefined;
  #current: Link | undefined;
  #failures = 0;
  #isClosed = false;

  /** Rejects if the first instance cannot be made. */
  static async start(
    java: JavaClass,
    context: Context,
    extra: readonly Field[] = [],
    listener?: LinkListener,
  ): Promise<HostedClass> {
    const hosted = new HostedClass(() => createInstance(java, context, extra, listener), context);
    await hosted.link();
    return hosted;
  }

  private constructor(
    private readonly create: () => Promise<Link>,
    private readonly context: Context,
  ) {}

  /** The living instance, or one try to make another. */
  link(): Promise<Link> {
    if (this.#current?.failure) {
      // An instance that has worked starts the pauses afresh. Its first sign of life is only the reply to `create`.
      if (this.#current.signsOfLife > 1) this.#failures = 1;
      this.#link = this.#current = undefined;
    }
    this.#link ??= this.#connect().catch((error) => {
      this.#link = undefined;
      throw error;
    });
    return this.#link;
  }

  /**
   * Does `work` again for as long as the fault is not its own. It rejects with a `ClassError` if the class throws, with
   * a `LinkEndedError` if the work hangs or keeps ending the process, and with a `HeldBackError` at a stop.
   */
  async persist<T>(work: (link: Link) => Promise<T>): Promise<T> {
    const { log, sleep, stopping } = this.context;
    for (let crashes = 0, failures = 1; ; failures++) {
      try {
        return await work(await this.link());
      } catch (error) {
        if (error instanceof ClassError && error.kind !== 'unusable') throw error;
        if (error instanceof LinkEndedError) {
          if (error.role === 'hanging' || (error.role === 'running' && ++crashes === CRASHES_TO_BLAME)) throw error;
          continue;
        }
        if (stopping.aborted || this.#isClosed) throw new HeldBackError(messageOf(error));
        log.sparingly('error', 'java', `Events are held back until the Java class works: ${messageOf(error)}`);
        if (error instanceof ClassError) await sleep(retryPauseMs(failures));
      }
    }
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return closeInstance(this.#current);
  }

  async #connect(): Promise<Link> {
    const { sleep, stopping } = this.context;
    if (this.#failures++ > 0) await sleep(retryPauseMs(this.#failures - 1));
    if (this.#isClosed) throw new Error('the component is closed');
    const link = await this.create();
    this.#current = link;
    // Some classes work by the clock, so they come back without waiting for an event. A failure shows at the next.
    link.ended.then(() => (this.#isClosed || stopping.aborted ? undefined : this.link())).catch(() => {});
    return link;
  }
}
